package codeobject

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// debug/elf would allocate whatever a file asks for, so the two tables needed are read here.
const (
	maxSections     = 4096
	maxSectionNames = 256 << 10
)

// parseELF reads a code object, or a host binary that embeds bundles or points to kpack archives.
func parseELF(file *io.SectionReader) (Code, error) {
	var header elf.Header64
	if err := binary.Read(from(file, 0), binary.LittleEndian, &header); err != nil {
		return Code{}, fmt.Errorf("ELF header: %w", err)
	}
	is64Bit := elf.Class(header.Ident[elf.EI_CLASS]) == elf.ELFCLASS64
	isLittleEndian := elf.Data(header.Ident[elf.EI_DATA]) == elf.ELFDATA2LSB
	if !is64Bit || !isLittleEndian {
		return Code{}, nil
	}
	if elf.Machine(header.Machine) == elf.EM_AMDGPU {
		return parseBare(header)
	}

	// The marker comes first: a kpack binary keeps an emptied .hip_fatbin.
	name, section, err := firstSection(file, header, ".rocm_kpack_ref", ".hip_fatbin")
	switch {
	case err != nil:
		return Code{}, fmt.Errorf("ELF sections: %w", err)
	case name == ".rocm_kpack_ref":
		found, err := parseMarker(section)
		return Code{Format: Kpack, marker: found}, err
	case name == ".hip_fatbin":
		return parseBundles(section)
	}
	return Code{}, nil
}

// firstSection returns the first of the wanted sections that has content in the file.
func firstSection(file *io.SectionReader, header elf.Header64, wanted ...string) (string, *io.SectionReader, error) {
	sections, names, err := readSections(file, header)
	if err != nil {
		return "", nil, err
	}

	for _, name := range wanted {
		terminated := []byte(name + "\x00")
		for _, s := range sections {
			nameAt := min(int(s.Name), len(names))
			hasContent := elf.SectionType(s.Type) != elf.SHT_NOBITS
			if hasContent && bytes.HasPrefix(names[nameAt:], terminated) {
				content, err := within(file, s.Off, s.Size)
				return name, content, err
			}
		}
	}
	return "", nil, nil
}

// readSections returns the section headers, and the table of their names.
func readSections(file *io.SectionReader, header elf.Header64) (sections []elf.Section64, names []byte, err error) {
	if header.Shnum == 0 {
		return nil, nil, nil
	}
	if header.Shnum > maxSections {
		return nil, nil, fmt.Errorf("more than %d", maxSections)
	}

	sections = make([]elf.Section64, header.Shnum)
	table, err := within(file, header.Shoff, uint64(binary.Size(sections)))
	if err != nil {
		return nil, nil, err
	}
	if err := binary.Read(table, binary.LittleEndian, sections); err != nil {
		return nil, nil, err
	}

	if header.Shstrndx >= header.Shnum || sections[header.Shstrndx].Size > maxSectionNames {
		return nil, nil, errors.New("no usable table of names")
	}
	table, err = within(file, sections[header.Shstrndx].Off, sections[header.Shstrndx].Size)
	if err != nil {
		return nil, nil, err
	}
	names = make([]byte, table.Size())
	_, err = io.ReadFull(table, names)
	return sections, names, err
}

// parseBare takes the target from e_flags, as LLVM's AMDGPU usage guide lays them out.
func parseBare(header elf.Header64) (Code, error) {
	code := Code{Format: Bare}
	target, known := processors[byte(header.Flags)]
	if !known {
		return code, fmt.Errorf("unknown processor number %#x", byte(header.Flags))
	}
	// Before code object version 4, which is ABI version 2, the bits meant something else.
	if header.Ident[elf.EI_ABIVERSION] >= 2 {
		target += feature("sramecc", header.Flags>>10&3)
		target += feature("xnack", header.Flags>>8&3)
	}
	err := code.add([]string{target})
	return code, err
}

// feature spells a feature's two bits as in a target id, which omits one that is unsupported or may be either.
func feature(name string, bits uint32) string {
	const off, on = 2, 3
	switch bits {
	case off:
		return ":" + name + "-"
	case on:
		return ":" + name + "+"
	}
	return ""
}

var processors = map[byte]string{
	0x20: "gfx600", 0x21: "gfx601", 0x3a: "gfx602",
	0x22: "gfx700", 0x23: "gfx701", 0x24: "gfx702", 0x25: "gfx703", 0x26: "gfx704", 0x3b: "gfx705",
	0x28: "gfx801", 0x29: "gfx802", 0x2a: "gfx803", 0x3c: "gfx805", 0x2b: "gfx810",
	0x2c: "gfx900", 0x2d: "gfx902", 0x2e: "gfx904", 0x2f: "gfx906", 0x30: "gfx908", 0x31: "gfx909",
	0x3f: "gfx90a", 0x32: "gfx90c", 0x40: "gfx940", 0x4b: "gfx941", 0x4c: "gfx942", 0x4f: "gfx950",
	0x33: "gfx1010", 0x34: "gfx1011", 0x35: "gfx1012", 0x42: "gfx1013",
	0x36: "gfx1030", 0x37: "gfx1031", 0x38: "gfx1032", 0x39: "gfx1033",
	0x3e: "gfx1034", 0x3d: "gfx1035", 0x45: "gfx1036",
	0x41: "gfx1100", 0x46: "gfx1101", 0x47: "gfx1102", 0x44: "gfx1103",
	0x43: "gfx1150", 0x4a: "gfx1151", 0x55: "gfx1152", 0x58: "gfx1153",
	0x48: "gfx1200", 0x4e: "gfx1201", 0x49: "gfx1250", 0x5a: "gfx1251",
	0x51: "gfx9-generic", 0x5f: "gfx9-4-generic", 0x52: "gfx10-1-generic", 0x53: "gfx10-3-generic",
	0x54: "gfx11-generic", 0x59: "gfx12-generic",
}
