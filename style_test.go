package mcpbridge_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// uncheckedFolders hold other people's code, and the baselines of the benchmarks, which stay as they are.
var uncheckedFolders = []string{".git", ".tools", "node_modules", "bare", "relay", "fastecho"}

// A reader takes the header of an if, a for or a switch for a question, and overlooks a change that is made there.
func TestHeadersOnlyDeclareVariables(t *testing.T) {
	positions := token.NewFileSet()
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(uncheckedFolders, entry.Name()):
			return filepath.SkipDir
		case !strings.HasSuffix(path, ".go"):
			return nil
		}
		file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if statement := initStatement(node); statement != nil && !isDeclaration(statement) {
				t.Errorf("%s: move this side effect out of the header", positions.Position(statement.Pos()))
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func initStatement(node ast.Node) ast.Stmt {
	switch node := node.(type) {
	case *ast.IfStmt:
		return node.Init
	case *ast.ForStmt:
		return node.Init
	case *ast.SwitchStmt:
		return node.Init
	case *ast.TypeSwitchStmt:
		return node.Init
	}
	return nil
}

func isDeclaration(statement ast.Stmt) bool {
	assignment, ok := statement.(*ast.AssignStmt)
	return ok && assignment.Tok == token.DEFINE
}

// Each type of the supervisor guards its own state. One that reaches for another's lock makes the two one object.
func TestServersTakeOnlyTheirOwnLock(t *testing.T) {
	paths, err := filepath.Glob("bridge/servers/*/*.go")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no files: %v", err)
	}
	positions := token.NewFileSet()
	for _, path := range paths {
		file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			for node := range ast.Preorder(declaration) {
				lock, isSelector := node.(*ast.SelectorExpr)
				if isSelector && lock.Sel.Name == "mu" && types.ExprString(lock.X) != receiverOf(declaration) {
					t.Errorf("%s: this is another value's lock", positions.Position(lock.Pos()))
				}
			}
		}
	}
}

func receiverOf(declaration ast.Decl) string {
	method, ok := declaration.(*ast.FuncDecl)
	if !ok || method.Recv == nil || len(method.Recv.List[0].Names) == 0 {
		return ""
	}
	return method.Recv.List[0].Names[0].Name
}
