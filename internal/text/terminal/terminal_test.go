package terminal

import (
	"bytes"
	"encoding/json"
	"testing"
)

func TestJSONIsSafeAndKeepsItsValues(t *testing.T) {
	const name = "a\u009b2J\u202eb\x7f\U000e0041é\n"
	var out bytes.Buffer
	if err := json.NewEncoder(JSON(&out)).Encode(name); err != nil {
		t.Fatal(err)
	}
	if want := `"a\u009b2J\u202eb\u007f\udb40\udc41é\n"` + "\n"; out.String() != want {
		t.Errorf("got %q", out.String())
	}

	var read string
	if err := json.Unmarshal(out.Bytes(), &read); err != nil || read != name {
		t.Errorf("it reads back as %q: %v", read, err)
	}
}
