package symbols

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const shopListing = `#out/target/data/app/shop.jar
0x00000900 4 demo.Shop größe ()I (none) -1
0x00000810 38 demo.Shop fib (I)I My Shop.java 40
`

func TestListingAsPeopleSaveIt(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(shopListing)
	for name, text := range map[string]string{
		"plain":           shopListing,
		"CRLF":            strings.ReplaceAll(shopListing, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(shopListing, "\n", "\r"),
		"BOM":             "\ufeff" + shopListing,
		"UTF-16":          utf16,
		"blank lines":     "\n" + strings.ReplaceAll(shopListing, "\n", " \n\n"),
		"no last newline": strings.TrimSpace(shopListing),
		"backslashes":     strings.ReplaceAll(shopListing, "/", `\`),
		"bare name":       strings.Replace(shopListing, "out/target/data/app/", "", 1),
	} {
		listing, err := ReadListing(strings.NewReader(text))
		dex := listing.Find("/data/app/shop.jar")
		fib, _ := dex.At(0x810)
		size, _ := dex.At(0x900)
		if err != nil || fib != (JavaMethod{0x810, 38, Name{"demo.Shop", "fib", "(I)I"}, "My Shop.java", 40}) ||
			size.Method != "größe" {
			t.Errorf("%s: error %v, methods %v", name, err, dex)
		}
	}
}

func TestBadListingNamesTheLine(t *testing.T) {
	_, err := ReadListing(strings.NewReader(shopListing + "\n0x10 oops\n"))
	if err == nil || !strings.HasPrefix(err.Error(), "line 5: not dexlist output") {
		t.Errorf("got %v", err)
	}
}

func TestFindTakesTheLongestSharedEnding(t *testing.T) {
	named := func(name string) Dex { return Dex{{Name: Name{Method: name}}} }
	listing := Listing{
		"out/system/app/x.apk": named("system"), "out/data/app/x.apk": named("data"), "out/core.jar": named("core"),
	}
	for path, want := range map[string]string{
		"/data/app/x.apk": "data", "/system/framework/core.odex": "core", "/vendor/app/x.apk": "", "/score.jar": "",
	} {
		if got := append(listing.Find(path), JavaMethod{})[0].Method; got != want {
			t.Errorf("%s finds %q, want %q", path, got, want)
		}
	}
}

func TestDexFile(t *testing.T) {
	for mapped, want := range map[string]string{
		"/data/dalvik-cache/data@app@shop.jar@classes.dex":           "/data/app/shop.jar",
		"/data/dalvik-cache/data@app@shop.apk@classes2.dex":          "/data/app/shop.apk!classes2.dex",
		"/cache/dalvik-cache/data@local@classes.dex":                 "/data/local/classes.dex",
		"/data/dalvik-cache/data@app@shop.jar@classes.dex (deleted)": "/data/app/shop.jar",
		"/system/framework/core.odex":                                "/system/framework/core.odex",
	} {
		if got := DexFile(mapped); got != want {
			t.Errorf("DexFile(%q) = %q, want %q", mapped, got, want)
		}
	}
}
