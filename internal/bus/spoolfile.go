package bus

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// pack lays out a spool file. The checksum covers the subject too: a damaged one could
// name another host, or be refused by the broker for ever.
func pack(subject string, message []byte) []byte {
	content := append([]byte(subject+"\n"), message...)
	return binary.LittleEndian.AppendUint32(content, crc32.Checksum(content, castagnoli))
}

var errTorn = errors.New("its checksum does not match")

func readSpooled(path string) (subject string, message []byte, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", nil, err
	}
	end := len(content) - crc32.Size
	if end <= 0 || binary.LittleEndian.Uint32(content[end:]) != crc32.Checksum(content[:end], castagnoli) {
		return "", nil, fmt.Errorf("dropped %s: %w", path, errTorn)
	}
	line, message, _ := bytes.Cut(content[:end], []byte("\n"))
	return string(line), message, nil
}

// writeDurably makes a file appear whole, by way of a draft, and returns when it would outlast a power cut.
func writeDurably(draft, path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil { // someone may have cleared the spool away
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()

	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	err = errors.Join(err, file.Sync(), file.Close())
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
		return err
	}

	_ = folder.Sync() // not every file system can
	return nil
}
