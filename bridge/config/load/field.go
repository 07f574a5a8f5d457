package load

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcpbridge/bridge/config"
)

// field is a struct field that a file can set. Its tags are the whole schema:
//
//	key:"name,alias"  its keys; one that ends in _sec takes a number of seconds
//	default:"5m"      its value when nothing sets it
//	oneof:"a,b"       the values allowed
//	is:"..."          any of:
//	    path    relative to the file, or to the working folder for a flag or variable
//	    secret  a credential of the bridge: never shown, never inherited by a child
//	    filled  may not be empty
//	    zero    may be 0; other numbers must be above it
//	    live    a reload applies it
//	    folder  ${userDir} may stand in it
//	    caller  ${principal}, ${header:NAME} and ${claim:NAME} may stand in it
//	    literal variables are not expanded in it
//
// Strings, booleans, numbers, durations, sizes and encoding.TextUnmarshalers are single values.
// Structs, pointers, slices and maps nest. Single values and lists of them that lie in
// plain structs under Settings can also be set by the environment, and by a row in flagTable.
type field struct {
	reflect.StructField
	keys []string
}

func fieldsOf(t reflect.Type) []field {
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		if keys := f.Tag.Get("key"); keys != "" {
			fields = append(fields, field{f, strings.Split(keys, ",")})
		}
	}
	return fields
}

func (f field) is(trait string) bool {
	return slices.Contains(strings.Split(f.Tag.Get("is"), ","), trait)
}

func isSingle(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct, reflect.Slice, reflect.Map, reflect.Pointer:
		return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
	default:
		return true
	}
}

// setDefaults fills a new struct from its default tags.
func setDefaults(v reflect.Value) {
	if v.Kind() != reflect.Struct {
		return
	}
	for _, f := range fieldsOf(v.Type()) {
		if text, ok := f.Tag.Lookup("default"); !ok {
			setDefaults(v.FieldByIndex(f.Index))
		} else if err := f.set(v.FieldByIndex(f.Index), text); err != nil {
			panic(fmt.Sprintf("config: the default of %s %v", f.Name, err))
		}
	}
}

// set parses a single value. Its errors continue a sentence that starts with the value.
func (f field) set(v reflect.Value, text string) error {
	if choices := f.Tag.Get("oneof"); choices != "" {
		text = strings.ToLower(text)
		if !slices.Contains(strings.Split(choices, ","), text) {
			return fmt.Errorf("is not one of %s", strings.ReplaceAll(choices, ",", ", "))
		}
	}
	if f.is("filled") && strings.TrimSpace(text) == "" {
		return errors.New("is empty: give a value, or leave the setting out")
	}
	if target, ok := reflect.TypeAssert[encoding.TextUnmarshaler](v.Addr()); ok {
		if err := target.UnmarshalText([]byte(text)); err != nil {
			return fmt.Errorf("is not valid: %w", err)
		}
		return nil
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(text)
		return nil
	case reflect.Bool:
		return setBool(v, strings.TrimSpace(text))
	case reflect.Float64:
		number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil {
			return errors.New("is not a number")
		}
		v.SetFloat(number)
		return nil
	default:
		return f.setNumber(v, strings.TrimSpace(text))
	}
}

func setBool(v reflect.Value, text string) error {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		v.SetBool(true)
	case "false", "no", "off", "0":
		v.SetBool(false)
	default:
		return errors.New("is neither true nor false")
	}
	return nil
}

func (f field) setNumber(v reflect.Value, text string) error {
	var number int64
	switch v.Interface().(type) {
	case time.Duration:
		duration, err := time.ParseDuration(text)
		if err != nil {
			return errors.New("is not a duration: write a number with a unit (ms, s, m or h), as in 30s")
		}
		number = int64(duration)
	case config.Size:
		size, err := parseSize(text)
		if err != nil {
			return err
		}
		number = int64(size)
	case int64:
		large, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64) // so that 5e9 will do
		if err != nil || large != math.Trunc(large) || large > 1e18 {
			return errors.New("is not a whole number up to 1e18")
		}
		number = int64(large)
	default:
		whole, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return errors.New("is not a whole number up to 2147483647")
		}
		number = whole
	}
	switch {
	case number < 0:
		return errors.New("is negative")
	case number == 0 && !f.is("zero"):
		return errors.New("must be above zero")
	}
	v.SetInt(number)
	return nil
}
