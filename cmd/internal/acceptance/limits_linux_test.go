package acceptance

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"emutrace/qtrace"
)

// files is an input. One named "in" stands alone; others are a recording's streams.
type files map[string][]byte

func repeated[R qtrace.Record](count int, record func(i uint32) R) []R {
	records := make([]R, count)
	for i := range records {
		records[i] = record(uint32(i))
	}
	return records
}

func withProcesses(count int, record func(i uint32) qtrace.ProcessRecord) files {
	return files{"qtrace.pid": qtrace.EncodeProcesses(repeated(count, record))}
}

func withMethods(count int, address func(i uint32) uint32, action func(i uint32) qtrace.MethodAction) files {
	return files{"qtrace.method": qtrace.EncodeMethods(repeated(count, func(i uint32) qtrace.MethodRecord {
		return qtrace.MethodRecord{Time: uint64(i) + 1, Address: address(i), Action: action(i)}
	}))}
}

func gzipped(layers int, content []byte) []byte {
	for range layers {
		var out bytes.Buffer
		w := gzip.NewWriter(&out)
		_, _ = w.Write(content)
		_ = w.Close()
		content = out.Bytes()
	}
	return content
}

// tarClaiming returns an archive whose one member claims a size.
func tarClaiming(name string, size int, content []byte) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	_ = w.WriteHeader(&tar.Header{Name: name, Size: int64(size)})
	_, _ = w.Write(content)
	_ = w.Close()
	return out.Bytes()
}

func nestedTars(levels int) (content []byte) {
	for range levels {
		content = tarClaiming("inner", len(content), content)
	}
	return content
}

// lines returns a text whose lines after its head differ in one number.
func lines(head string, count int, format string) files {
	text := []byte(head)
	for i := range count {
		text = fmt.Appendf(text, format, i)
	}
	return files{"in": text}
}

func withFlags(flags string, input files) files {
	input["flags"] = []byte(flags)
	return input
}

const (
	qemuStart  = "host mmap_min_addr=0x1000\nguest_base  (nil)\n"
	hprofStart = "JAVA PROFILE 1.0.2\x00\x00\x00\x00\x04\x00\x00\x00\x00\x00\x00\x00\x00"
)

var overLimits = map[string]func() files{
	"string length": func() files {
		return withProcesses(1, func(uint32) qtrace.ProcessRecord {
			return qtrace.ProcessRecord{Kind: qtrace.Rename, Name: strings.Repeat("x", 1<<17+1)}
		})
	},
	"argument count": func() files {
		return files{"qtrace.pid": []byte("\x01\x04\xfc\x00\x00\x01\x00\x00\x00\x00\x00")}
	},
	"command line is too long": func() files {
		return withProcesses(1, func(uint32) qtrace.ProcessRecord {
			return qtrace.ProcessRecord{
				Kind: qtrace.Exec, Args: slices.Repeat([]string{strings.Repeat("x", 1<<17)}, 33),
			}
		})
	},
	"line 1: it is too long": func() files { return files{"qtrace.dexlist": make([]byte, 1<<21)} },
	"too many threads": func() files {
		return withProcesses(1<<16, func(i uint32) qtrace.ProcessRecord {
			return qtrace.ProcessRecord{Kind: qtrace.Clone, PID: i}
		})
	},
	"too many mappings in one process": func() files {
		return withProcesses(1<<15+1, func(i uint32) qtrace.ProcessRecord {
			return qtrace.ProcessRecord{Kind: qtrace.Mmap, Start: i << 12, End: i<<12 + 1, Name: "/x"}
		})
	},
	"too many mappings in all processes": func() files {
		return withProcesses(1<<13, func(i uint32) qtrace.ProcessRecord {
			return qtrace.ProcessRecord{
				Kind: []qtrace.ProcessKind{qtrace.Mmap, qtrace.Fork}[i>>12], PID: i, Start: i << 12, End: i<<12 + 1,
				Name: "/x",
			}
		})
	},
	"too many functions": func() files {
		return withMethods(1<<19+2, func(i uint32) uint32 {
			return 4 + i/2*4
		}, func(i uint32) qtrace.MethodAction { return qtrace.MethodAction(i % 2) })
	},
	"call stack is too deep": func() files {
		return withMethods(1<<20+1, func(uint32) uint32 {
			return 4
		}, func(uint32) qtrace.MethodAction { return qtrace.MethodEnter })
	},
	"too many blocks": func() files {
		blocks := repeated(1<<22+1, func(i uint32) qtrace.Block { return qtrace.Block{Number: i} })
		return files{
			"qtrace.static": qtrace.EncodeStatic(qtrace.Header{Version: 2}, blocks),
			"qtrace.bb":     qtrace.EncodeRuns(nil),
		}
	},
	"too many block executions": func() files {
		return files{
			"qtrace.bb":  qtrace.EncodeRuns([]qtrace.Run{{Block: 1, Start: 1, Repeats: 1e13, Stride: 1}}),
			"qtrace.exc": qtrace.EncodeExceptions(nil),
		}
	},
	"too many zeros": func() files { return files{"qtrace.pid": gzipped(1, make([]byte, 1<<25))} },
	"its decompressed size": func() files {
		return files{"in": gzipped(1, tarClaiming("qtrace.bb", 1<<30, nil))}
	},
	"a member's decompressed size": func() files {
		return files{"in": gzipped(1, tarClaiming("qtrace.insn", 1<<41, nil))}
	},
	"decoder window": func() files {
		return files{"in": []byte("\x28\xb5\x2f\xfd\x00\xc0\x01\x00\x00")}
	},
	"archives or compression are": func() files { return files{"in": gzipped(5, []byte("x"))} },
	"nested too deeply":           func() files { return files{"in": nestedTars(6)} },
	"line 3 of the key: it is too long": func() files {
		return files{"in": append([]byte("*version\n3\n"), make([]byte, 1<<21)...)}
	},
	"line 2: it is too long": func() files {
		return files{"in": append([]byte("cycle,event,name\n"), make([]byte, 1<<21)...)}
	},
	"line 65537: too many threads":    func() files { return lines("cycle,pid,event,name\n", 1<<16, "1,%d,exit\n") },
	"line 262146: too many functions": func() files { return lines("cycle,event,name\n", 1<<18+1, "1,exit,f%d\n") },
	"line 3: it is too long": func() files {
		return files{"in": append([]byte(qemuStart), make([]byte, 1<<21)...)}
	},
	"a core's number is too high": func() files {
		return lines("", 1<<10+1, "1 clk cpu%d IT (1) 00400000 d503201f O EL1t_ns :   NOP\n")
	},
	"too many instructions": func() files {
		return lines(qemuStart+"IN:\n", 1<<12+1, "0x%x:  d503201f  nop\n")
	},
	"too many mappings before": func() files {
		return lines(qemuStart, 1<<10+1,
			"target_mmap start=0x0 len=0x1 prot=0x1 flags=0x2 fd=3 offset=0x0\ntarget_mmap_complete retaddr=0x%x\n")
	},
	"UTF8 record at byte 31 is too long": func() files {
		return files{"in": []byte(hprofStart + "\x01\x00\x00\x00\x00\xff\xff\xff\xffid..")}
	},
	"too many stack traces": func() files {
		dump := []byte(hprofStart + "\x0c\x00\x00\x00\x00\xff\xff\xff\xff")
		for serial := range uint32(1<<20 + 1) {
			dump = binary.BigEndian.AppendUint32(append(dump, "\x08id..thrd"...), serial)
		}
		return files{"in": dump}
	},
	"ALLOC_SITES record at byte 31 is too long": func() files {
		return files{"in": []byte(hprofStart + "\x06\x00\x00\x00\x00\x19\x00\x00\x22" + strings.Repeat("\x00",
			30) + "\x01\x00\x00\x00")}
	},
	"samples are too many": func() files {
		return withFlags("--format=hprof", lines("cycle,event,name\n", 2, "%d0000000000000,enter,f\n"))
	},
	"too many frames": func() files {
		return withFlags("--format=pprof", lines("cycle,event,name\n", 1<<15, "%d,enter,f\n"))
	},
	"too many classes": func() files {
		return withFlags("--mapping=big", files{"big": bytes.Repeat([]byte("a -> b:\n"), 1<<21+1)})
	},
	"its symbol table is too large": func() files {
		program, _ := os.ReadFile(sample("qemu/fib"))
		for header := program[binary.LittleEndian.Uint64(program[0x28:]):]; len(header) >= 64; header = header[64:] {
			if isSymbolTable := header[4] == 2; isSymbolTable {
				// It is marked as compressed, and begins with how and with its size once unpacked.
				binary.LittleEndian.PutUint64(header[8:], uint64(elf.SHF_COMPRESSED))
				table := program[binary.LittleEndian.Uint64(header[24:]):]
				binary.LittleEndian.PutUint64(table, uint64(elf.COMPRESS_ZLIB))
				binary.LittleEndian.PutUint64(table[8:], 1<<31)
			}
		}
		return withFlags("--elf=big", files{"big": program})
	},
	"a class is too long": func() files {
		member := "    int " + strings.Repeat("x", 1<<19) + " -> a\n"
		return withFlags("--mapping=big", files{"big": []byte("a -> b:\n" + strings.Repeat(member, 1<<7))})
	},
	"line 4: it is too long": func() files {
		return files{"in": append([]byte("TRACE 1:\n\n\n"), make([]byte, 1<<21)...)}
	},
	"the key is too long": func() files {
		return files{"in": append([]byte("*version\n3\n"), bytes.Repeat([]byte("a\n"), 1<<21)...)}
	},
}

var limitAndWayOut = regexp.MustCompile(`the limits? (is|are|for) [^;]+; \w+ `)

func TestEachLimitRefusesQuicklyAndByName(t *testing.T) {
	need(t, "time")
	for name, create := range overLimits {
		t.Run(name, func(t *testing.T) {
			dir, input := t.TempDir(), files{
				"qtrace.static": qtrace.EncodeStatic(qtrace.Header{Version: 2}, nil),
				"qtrace.pid":    qtrace.EncodeProcesses(nil),
			}
			for name, content := range create() {
				input[name] = content
			}
			for name, content := range input {
				must(t, os.WriteFile(filepath.Join(dir, name), content, 0o666))
			}
			args := append([]string{"-q", "-f", "%U %M", "emutrace", "convert", "--elf", sample("qemu/fib"), "."},
				strings.Fields(string(input["flags"]))...)
			if input["in"] != nil {
				args[slices.Index(args, ".")] = "in"
			}
			if bytes.HasPrefix(input["in"], []byte(hprofStart)) || bytes.HasPrefix(input["in"], []byte("TRACE")) {
				args = append(args, "--format=folded")
			}
			// A child of this process would count its parent's memory.
			t.Chdir(dir)
			r := attempt(t, "time", args...)
			said, usage, _ := strings.Cut(r.stderr, "\n")
			if r.code != 1 || !strings.Contains(said, name) || !limitAndWayOut.MatchString(said) {
				t.Fatalf("exit %d: %.300s", r.code, r.stderr)
			}
			// Processor time, unlike the clock's, does not depend on what else runs.
			var seconds float64
			var kilobytes int
			if _, err := fmt.Sscan(usage, &seconds, &kilobytes); err != nil || seconds > 2 || kilobytes > 256<<10 {
				t.Errorf("the refusal took %v s and %d kB: %v", seconds, kilobytes, err)
			}
		})
	}
}
