package hostlist

import (
	"slices"
	"strings"
	"testing"
)

func TestListsAsOperatorsKeepThem(t *testing.T) {
	want := []string{"gpu001", "gpu002", "gpu003", "gpu007", "viz"}
	for name, text := range map[string]string{
		"one a line": "gpu001\ngpu002\ngpu003\ngpu007\nviz\n",
		"ranges":     "gpu[001-003,007],viz",
		"comments":   "# Rack 1\n\ngpu[001-003]  # MI300X, 8 each\n\n  gpu007\nviz\n#gpu008\n",
		"Windows":    "\ufeffgpu[001-003]\r\ngpu007\r\n\r\nviz\r\n",
		"typed":      "gpu[001-002, 007], gpu003,\tviz,",
		"sheet":      "Host name;\n\"gpu[001-003]\";\n;\n\"gpu007\";\n\"viz\";\n",
		"old Mac":    "gpu[001-003]\rgpu007\rviz\r",
		"sinfo":      "NODELIST\ngpu[001-003]\ngpu[002-003,007]\nviz\n",
		"nodeset":    "gpu001 gpu002 gpu003 gpu007\nviz",
	} {
		if got, err := Read(strings.NewReader(text)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestWhatIsNoListIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"gpu001\ngpu[003-001]":          `line 2: [003-001] is not a list`,
		"gpu[001-003":                   `line 1: [001-003 is not a list`,
		"Our GPU hosts\ngpu001":         `line 1: "Our" could be a word or a host`,
		"10.0.0.1 gpu001":               `"10.0.0.1" is not a host's name`,
		"gpu001 slots=8":                `"slots=8" is not a host's name`,
		"gpu001,8":                      `"8" is not a host's name`,
		"../gpu001":                     `"../gpu001" is not a host's name`,
		"gpu*":                          `"gpu*" is not a host's name`,
		"gpu[1-999999999]":              "more than 131072",
		"a[1-100000]\nb[1-100000]":      "line 2: the list names more than 131072",
		"gpu001,MI300X\ngpu002,MI210":   "a table of 2 columns",
		"Host,Remarks\ngpu001,":         `"Host" could be a word`,
		"NODELIST\n":                    "names no host",
		strings.Repeat("a", maxBytes+1): "it is longer",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %s", text, err, want)
		}
	}
}
