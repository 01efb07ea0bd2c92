package endtoend

import (
	"errors"
	"os"
	"strings"
	"testing"
)

// installMailProg adapts the shipped hook's settings. Each mail is appended to the file "mail".
func (s shell) installMailProg(gpuledger string, changes ...string) (path string) {
	mailer := s.write("mailer", "#!/bin/sh\n{ echo \"$*\"; cat; echo sent; } >"+s.path("draft.$$")+
		"\ncat "+s.path("draft.$$")+" >>"+s.path("mail"))
	path = s.write("mail-prog", strings.NewReplacer(append(changes,
		"/usr/bin/gpuledger", gpuledger, "/usr/bin/mail", mailer, "/etc/gpuledger/", s.home+"/")...,
	).Replace(s.read(s.repository("deploy/slurm/mail-prog"))))
	s.write("mail", "")
	s.must(errors.Join(os.Chmod(mailer, 0o755), os.Chmod(path, 0o755)))
	return path
}

func (s shell) awaitMail() string {
	s.eventuallyRuns("grep", "-q", "^sent$", "mail")
	return s.read(s.path("mail"))
}

func TestTheMailHookWaitsForNothing(t *testing.T) {
	t.Parallel()
	s := newShell(t).with("SLURM_JOB_MAIL_TYPE=Failed", "SLURM_JOB_USER=ada", "SLURM_JOB_ID=7")
	stuck := s.write("stuck", "#!/bin/sh\nuntil test -e "+s.path("go-on")+"; do sleep 0.1; done; echo '~! id'; exit 1")
	s.must(os.Chmod(stuck, 0o755))

	// The hook returns while the report hangs, and the mail goes out though that fails.
	s.run(s.installMailProg(stuck, "pause=20", "pause=0", "limit=20", "limit=250"), "-s", "It failed", "ada")
	s.write("go-on", "")
	if mail := s.awaitMail(); mail != "-s It failed ada\n ~! id\nsent\n" {
		t.Errorf("the mail is %q", mail)
	}

	s.must(os.Remove(s.path("go-on")))
	for _, gpuledger := range []string{stuck, s.path("absent")} {
		s.run(s.installMailProg(gpuledger, "pause=20", "pause=0", "limit=20", "limit=1"), "-s", "It failed", "ada")
		if mail := s.awaitMail(); mail != "-s It failed ada\nsent\n" {
			t.Errorf("with %s, the mail is %q", gpuledger, mail)
		}
	}
}

// checkMail has real Slurm call the hook.
func (s *slurmSite) checkMail() {
	var url string
	for _, variable := range s.env {
		if value, isURL := strings.CutPrefix(variable, "GPULEDGER_DATABASE_URL="); isURL {
			url = value
		}
	}
	s.write("mail.yaml", "database-url: "+url)
	hook := s.installMailProg(s.binary)
	s.write("slurm/slurm.conf", strings.Replace(s.read(s.path("slurm/slurm.conf")), "/bin/true", hook, 1))
	s.run("scontrol", "reconfigure")

	s.submit("mailed", "exit 3", "--gres=gpu:1 --nodelist=node2 --mail-type=END,FAIL --mail-user=ada")
	if mail := s.awaitMail(); !strings.Contains(mail, "(JOB_FAILED)") || !strings.Contains(mail, "exit status 3") {
		s.Errorf("the mail is %q", mail)
	}
}
