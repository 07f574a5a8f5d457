package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// omittedFields lists, by schema name, the fields tagged omitzero. swag knows only omitempty, and
// would call them required.
func omittedFields(folder string) (map[string][]string, error) {
	omitted := map[string][]string{}
	err := filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok {
				name := spec.Name.Name
				if _, given, renamed := strings.Cut(spec.Comment.Text(), "@name "); renamed {
					name = strings.TrimSpace(given)
				}
				omitted[name] = append(omitted[name], omittedOf(spec)...)
			}
		}
		return nil
	})
	return omitted, err
}

func omittedOf(spec *ast.TypeSpec) (names []string) {
	structure, ok := spec.Type.(*ast.StructType)
	if !ok {
		return nil
	}
	for _, field := range structure.Fields.List {
		if field.Tag != nil {
			options := strings.Split(reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json"), ",")
			if slices.Contains(options[1:], "omitzero") {
				names = append(names, options[0])
			}
		}
	}
	return names
}
