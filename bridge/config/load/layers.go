package load

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"mcpbridge/bridge/config/document"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

// serverLists are the keys under which a YAML file lists servers.
var serverLists = field{keys: []string{"mcpServers", "servers"}, StructField: reflect.StructField{Type: reflect.TypeFor[*document.Node]()}}

// written is a value as a file has it. Viper holds it unexpanded, so a variable in a value that loses need not be set.
type written struct {
	node *document.Node
	file *file
}

// layers fills a struct from flags, the environment and YAML files, in that order of strength.
type layers struct {
	viper *viper.Viper
	flags *pflag.FlagSet
	// nested holds the settings with keys of the user's choice, which viper would lower-case and split at dots.
	nested      map[string]written
	credentials []string
}

func readLayers(target any, flags *pflag.FlagSet, files []*file) (credentials []string, err error) {
	l := &layers{viper: viper.New(), flags: flags, nested: map[string]written{}}
	l.viper.AllowEmptyEnv(true)
	v := reflect.ValueOf(target).Elem()
	setDefaults(v)
	for _, f := range files {
		if f.foreign {
			continue
		}
		values, err := l.collect(f, f.root, "", append(fieldsOf(v.Type()), serverLists))
		if err != nil {
			return nil, err
		}
		if err := l.viper.MergeConfigMap(values); err != nil {
			return nil, err
		}
	}
	for _, s := range settingsOf(v.Type(), "", nil) {
		if err := l.fill(s, v.FieldByIndex(s.index)); err != nil {
			return nil, err
		}
	}
	return l.credentials, nil
}

// collect checks a file's keys and returns the values that are safe to give to viper.
func (l *layers) collect(from *file, n *document.Node, section string, fields []field) (map[string]any, error) {
	values := map[string]any{}
	d := &decoder{expander: expander{file: from}}
	return values, d.members(n, section, fields, func(child *document.Node, at string, f field) (err error) {
		path := document.Join(section, f.keys[0])
		earlier, taken := l.nested[path]
		switch {
		case f.Type == serverLists.Type:
		case isSection(f.Type):
			values[f.keys[0]], err = l.collect(from, child, path, fieldsOf(f.Type))
		case f.flat():
			values[f.keys[0]] = written{child, from}
		case taken:
			err = d.errorf(child, at, "is also set in %s: keep it in one file", earlier.file.name)
		default:
			l.nested[path] = written{child, from}
		}
		return err
	})
}

func (l *layers) fill(s setting, v reflect.Value) error {
	if !s.flat() {
		if value, ok := l.nested[s.path]; ok {
			return l.fromFile(value, s, v)
		}
		return nil
	}
	if err := l.viper.BindEnv(append([]string{s.path}, s.variables()...)...); err != nil {
		return err
	}
	if flag := l.flags.Lookup(flagTable[s.path].name); flag != nil {
		if err := l.viper.BindPFlag(s.path, flag); err != nil {
			return err
		}
	}
	if !l.viper.IsSet(s.path) {
		return nil
	}
	switch value := l.viper.Get(s.path).(type) {
	case written:
		return l.fromFile(value, s, v)
	case []string:
		return l.fromText(strings.Join(value, ","), s, v)
	default:
		return l.fromText(fmt.Sprint(value), s, v)
	}
}

func (l *layers) fromFile(value written, s setting, v reflect.Value) error {
	d := &decoder{expander: expander{file: value.file}}
	err := d.decode(value.node, s.path, s.field, v)
	l.credentials = append(l.credentials, d.credentials...)
	if err != nil {
		return err
	}
	if err := normalize(s.path, v); err != nil {
		return d.errorf(value.node, s.path, "%w", err)
	}
	return nil
}

func (l *layers) fromText(text string, s setting, v reflect.Value) (err error) {
	d := &decoder{expander: expander{file: &file{}}}
	if isSingle(v.Type()) {
		err = d.store(s.field, v, text, text)
	} else {
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
		for entry := range strings.SplitSeq(text, ",") {
			entry = strings.TrimSpace(entry)
			if entry != "" && err == nil {
				v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
				err = d.store(s.field, v.Index(v.Len()-1), entry, entry)
			}
		}
	}
	l.credentials = append(l.credentials, d.credentials...)
	if err == nil {
		err = normalize(s.path, v)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", l.source(s), err)
	}
	return nil
}

// source names the flag or variable that set s.
func (l *layers) source(s setting) string {
	if name := flagTable[s.path].name; l.flags.Changed(name) {
		return "--" + name
	}
	names := s.variables()
	return names[max(0, slices.IndexFunc(names, func(name string) bool {
		_, set := os.LookupEnv(name)
		return set
	}))]
}
