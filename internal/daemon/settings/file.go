package settings

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
)

func fromFile(path string, known []string) (map[string]string, error) {
	keys := slices.DeleteFunc(slices.Clone(known), func(name string) bool { return name == "config" })
	file := viper.NewWithOptions(viper.WithDecoderRegistry(strictYAML(keys)))
	file.SetConfigFile(cmp.Or(path, DefaultFile))
	file.SetConfigType("yaml")

	err := file.ReadInConfig()
	if unreadable, ok := errors.AsType[viper.ConfigParseError](err); ok {
		err = unreadable.Unwrap()
	}
	// The default file may hold secrets and be closed to users, who can still run their jobs under the probe.
	isSkipped := path == "" && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission))
	if err != nil && !isSkipped {
		return nil, fmt.Errorf("read the settings in %s: %w", file.ConfigFileUsed(), err)
	}

	values := map[string]string{}
	for _, name := range file.AllKeys() {
		values[name] = file.GetString(name)
	}
	return values, nil
}

// strictYAML is the keys that a file may have. Its values stay as they were
// typed, where viper's own decoder would make 7 of host 007 and 1.1 of cluster 1.10.
type strictYAML []string

func (known strictYAML) Decoder(string) (viper.Decoder, error) { return known, nil }

func (known strictYAML) Decode(text []byte, values map[string]any) error {
	documents := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}

		settings := document.Content[0]
		if settings.Kind != yaml.MappingNode && settings.Tag != "!!null" {
			return fmt.Errorf("line %d: write each setting as `name: value`", settings.Line)
		}
		for pair := range slices.Chunk(settings.Content, 2) {
			if err := known.add(values, pair[0].Value, pair[1]); err != nil {
				return fmt.Errorf("line %d: %w", pair[0].Line, err)
			}
		}
	}
}

func (known strictYAML) add(values map[string]any, key string, value *yaml.Node) error {
	name := flagName(key)
	_, twice := values[name]
	switch {
	case value.Kind == yaml.MappingNode && len(value.Content) > 0:
		joined := name + "-" + flagName(value.Content[0].Value)
		return fmt.Errorf("settings are not nested: did you mean %s?", Nearest(joined, known))
	case !slices.Contains(known, name):
		return fmt.Errorf("%q is not a setting: did you mean %s?", key, Nearest(name, known))
	case twice:
		return fmt.Errorf("%s is set twice", name)
	}

	var items []string
	var err error
	if value.Kind == yaml.SequenceNode {
		err = value.Decode(&items)
	} else {
		items = []string{""}
		err = value.Decode(&items[0])
	}
	if err != nil {
		return fmt.Errorf("%s must be a value or a list of values", name)
	}
	values[name] = strings.Join(items, ",")
	return nil
}
