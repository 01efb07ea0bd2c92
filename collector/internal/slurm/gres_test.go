package slurm

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func readGres(t *testing.T, text string) (string, error) {
	root := t.TempDir()
	for name, content := range map[string]string{"gres.conf": text, "more.conf": "Name=gpu File=c\n"} {
		if err := os.WriteFile(filepath.Join(root, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	gres, err := ReadGres(root, "/gres.conf", "gpu07.example.org")
	return strings.Join(strings.Fields(fmt.Sprint(gres.GPUs, " ", gres.AutoDetect, " ", gres.Sharing)), " "), err
}

func TestGresFiles(t *testing.T) {
	for text, want := range map[string]string{
		"AutoDetect=rsmi\nName=gpu Count=8":                                   "[] rsmi",
		"Name=gpu Type=mi210 File=r[9-10],a Cores=0-63\nName=nic File=n":      "[[r9] [r10] [a]]",
		"NodeName=gpu[01-06] Name=gpu File=a\nNodeName=gpu07 Name=gpu File=b": "[[b]]",
		"NodeName=login,gpu[05-09].example.org Name=gpu File=a":               "[[a]]",
		"Name=gpu MultipleFiles=card1,r128\nName=gpu Files=b":                 "[[card1 r128] [b]]",
		"# Name=gpu File=a\rName=gpu File=b # File=a":                         "[[b]]",
		"Name=gpu File=a\ninclude more.conf\nName=gpu \\\n  File=b":           "[[a] [c] [b]]",
		"\ufeffInclude /more.conf\r\n\r\n\tNAME = GPU \\\r\nfile=\"a\" \r\n":  "[[c] [a]]",
	} {
		if got, err := readGres(t, text); err != nil || got != want {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestAutoDetectAndSharing(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "[]",
		"autodetect = RSMI # all nodes":      "[] rsmi",
		"#AutoDetect=rsmi\nName=gpu File=a":  "[[a]]",
		"Name=gpu File=a\nAutoDetect=rsmi":   "[[a]] rsmi",
		"Name=gpu AutoDetect=rsmi File=a \\": "[[a]]",

		"AutoDetect=nvml\nNodeName=GPU[01-09] \\\n AutoDetect=rsmi":      "[] rsmi",
		"NodeName=gpu07 AutoDetect=off Name=gpu File=a\nAutoDetect=rsmi": "[[a]] off",
		"AutoDetect=rsmi\nNodeName=gpu08 AutoDetect=off Name=gpu File=a": "[] rsmi",
		"NodeName=gpu08 AutoDetect=rsmi\ninclude more.conf":              "[[c]]",
		"Name=gpu File=a\nName=Shard Count=4":                            "[[a]] shard",
		"Name=gpu File=a\nNodeName=gpu08 Name=shard Count=4":             "[[a]]",
	} {
		if got, err := readGres(t, text); err != nil || got != want {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestBadGresFiles(t *testing.T) {
	for text, want := range map[string]string{
		"Name=gpu File=r[1-":                      "File=r[1-",
		"NodeName=n[0-999999999] Name=gpu File=a": "more than",
		"Include gres.conf":                       "nested",
		"Include missing.conf":                    "missing.conf",
		"Name=gpu File=a\nName gpu File b":        "KEY=VALUE",
		"\xff\xfeN\x00a\x00m\x00e\x00=\x00":       "UTF-8",
		`NodeName="gpu07 Name=gpu File=a"`:        "neither a Name",
		"Name=gpu File=a File=b":                  "twice",

		"NodeName=gpu[1-9] Name=gpu File=a\nName=nic File=n":            "--host",
		"NodeName=gpu08 AutoDetect=rsmi":                                "--host",
		"AutoDetect=nvml":                                               "is not rsmi",
		"NodeName=gpu07 AutoDetect=rsmi\nNodeName=gpu07 AutoDetect=off": "an earlier line",
	} {
		_, err := readGres(t, text)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "/gres.conf: ") {
			t.Errorf("%q: got %v, want an error that names the file and says %q", text, err, want)
		}
	}
}
