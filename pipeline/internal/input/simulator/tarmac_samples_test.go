package simulator

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// understood is what lines of Arm's files mean, by line number. Each is parsed without the lines before it.
var understood = map[string]map[int]string{
	"parsertest-implicit-thumb.txt": {
		12: "T 350 490d @354",
		19: "select msp",
		29: "sp 204800 msp",
		35: "T 10a b510 @1166214",
	},
	"parsertest.txt": {
		28:  "A 8000 fa000000 @0 svc",
		29:  "T 8008 a00a @1 svc",
		30:  "T 802c 1afb @12 svc",
		31:  "T 96ea e8bd87f0 @2696 svc",
		32:  "O 8000 940011de @0 el3",
		33:  "O c7ec 54ffffa1 @483 el3",
		40:  "sp 10000000 el3",
		61:  "T 800a e8900c00 @3 svc",
		63:  "T 815c f7ffef76 @23 hyp",
		64:  "T 815c f7ffef76 @23 hyp",
		78:  "sp 30040000 msp",
		79:  "sp 30040000 msp",
		80:  "T 10001848 f64f6000 @1",
		82:  "T 1000184c f2c30003 @2",
		113: "A 0 e59ff018 @41000 svc",
		116: "A 164 e59f1198 @178000 svc",
		119: "A 16c e1800001 @181000 svc",
		121: "A 170 ee010f10 @183000 svc",
		123: "A 1a4 03a06a01 @800000 svc",
		124: "A 358 e4d12001 @23225000 svc",
		128: "A 1fc e5810000 @22857000 svc",
		130: "A 208 e5810004 @22858000 svc",
		132: "A 364 e5c02000 @23226000 svc",
		134: "A 364 e5c02000 @23233000 svc",
		147: "O 0 d53800a1 @541481 el3",
		149: "O 4 d3483c20 @541483 el3",
		151: "O 1b0 a9be7bfd @541533 el3",
		153: "sp 4001b60 el3",
		154: "O 9ffa4a74 397f8002 @564127 el3",
		157: "O 9ffb3ad0 39045fbf @577915 el3",
		162: "O 4d6eb8 54fffea1 @6000000",
		194: "T 22a7c 48f6 @3041",
		213: "sp 20001fff msp",
		221: "exception aaaaabaf59f0",
		222: "exception 10000b58",
		231: "O 8000d1fc a90d8be1 @947020 el0",
		245: "O 1ac 9e6703e5 @16465 el3",
		256: "A 0 ea000006 @948756",
		270: "A 1000250 ee064f12 @1359353",
		288: "sp 1234567",
		289: "sp 123456789abcdef",
		307: "sp 0 msp",
		315: "O 8000d1fc a90d8be1 @947020 el0",
		326: "T d8 c878 @3981",
		339: "sp fedcba9876543210 el2",
		355: "exception 8100",
		357: "exception",
	},
}

// skipped is the kinds of line that say nothing of calls.
var skipped = regexp.MustCompile(`^\s*([\d.]+ ?[a-z]+ +)?(cpu\d )?(` + strings.Join([]string{
	`#|$|Tarmac Text Rev`, // comments and headings
	`M[NSC]?[RW]\d|[RW]0\d |LD |ST |[[:xdigit:]]{8,16}  `, // memory
	`BR \(`, // the next pc says as much
	`CADI |E (DebugEvent_|HRESETn|LOCKUP|HALTED|INT_READY|ATOMIC)`,                         // the debugger and signals
	`(E .*CoreEvent_|ES  |(ES  )?EXC (\S+ )?)(?i:reset)$`,                                  // a reset interrupts nothing
	`R (?i:[xdsqvzpe]\d+|r(\d|1[0-24])(_svc)?|[cx]?psr|spsr_el3|fps?cr|primask|sctlr)[ <]`, // other registers
	`R (DC|IC|TLBI|AT) `, // maintenance of caches
}, "|") + `)`)

func TestEveryLineThatArmHasCollected(t *testing.T) {
	for name, meanings := range understood {
		text, err := os.ReadFile("../../../../../shared/simulators/tarmac/" + name)
		if err != nil && os.Getenv("CI") != "true" {
			t.Skip(err)
		}
		if err != nil {
			t.Fatal(err)
		}
		for index, line := range strings.Split(string(text), "\n") {
			want, isUnderstood := meanings[index+1]
			if isUnderstood == skipped.MatchString(line) {
				t.Errorf("%s:%d must be either understood or skipped: %s", name, index+1, line)
			}
			records, _, err := parse(line)
			if got := describeTarmac(records); err != nil || got != want {
				t.Errorf("%s:%d: got %q, %v; want %q", name, index+1, got, err, want)
			}
		}
	}
}
