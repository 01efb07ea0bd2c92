package importer

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/gpuledger/gpuledger/internal/text/terminal"
)

// progressBar redraws one line of a terminal.
type progressBar struct {
	out   io.Writer // nil draws nothing
	label string
	drawn time.Time
}

func (b *progressBar) begin(activity, file string) {
	b.label = fmt.Sprintf("%s %.32s", activity, terminal.Printable(filepath.Base(file)))
}

// show takes a total of 0 for a pipe, whose size is unknown.
func (b *progressBar) show(done, total int64) {
	if b.out == nil || time.Since(b.drawn) < 100*time.Millisecond {
		return
	}
	b.drawn = time.Now()
	if total == 0 {
		fmt.Fprintf(b.out, "\r\x1b[K%s: %d MB", b.label, done/1e6)
		return
	}
	const width = 25
	percent := int(100 * min(done, total) / total)
	fmt.Fprintf(b.out, "\r\x1b[K[%-*s] %3d%% %s", width, strings.Repeat("#", percent*width/100), percent, b.label)
}

func (b *progressBar) clear() {
	if b.out != nil {
		fmt.Fprint(b.out, "\r\x1b[K")
	}
}

// progressReader moves the bar as a file is read.
type progressReader struct {
	io.Reader
	read, size int64
	bar        *progressBar
}

func (w *progressReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.read += int64(n)
	w.bar.show(w.read, w.size)
	return n, err
}
