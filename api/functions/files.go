package functions

import (
	"bytes"
	"context"
	"encoding/base64"
	"io"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/bridge/files"
	"mcpbridge/bridge/tools/fileargs"
	"mcpbridge/bridge/users"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

// attacher reads the files that one request's arguments refer to.
type attacher struct {
	Handler
	c echo.Context
	// size is that of the arguments so far.
	size int64
}

// encode implements fileargs.Encode. A reference is a read of its file, and so passes the gates.
func (a *attacher) encode(name string, form fileargs.Form) (value []byte, _ error) {
	folder, err := a.Folders.Of(guard.Caller(a.c))
	if err != nil || form == "" || form == fileargs.Text && isProse(name) {
		return nil, nil
	}
	read := users.ReadFiles.Call(*guard.Caller(a.c), rawjson.Build(rawjson.Text("path", name)), func(context.Context) error {
		opened, file, err := folder.Open(name)
		if err != nil {
			return err
		}
		defer func() { _ = opened.Close() }()
		text, err := a.inForm(opened, file, form)
		value = rawjson.Quote(text)
		return err
	})
	_, err = a.Gateway.Do(a.c.Request().Context(), read)
	isMissing := fault.Is(err, fault.NotFound) || fault.Is(err, fault.BadRequest)
	switch {
	case isMissing && form == fileargs.Text && !looksLikeFile(name): // any text may begin as a reference does
		return nil, nil
	case isMissing:
		return nil, fault.New(fault.InvalidArguments, "the user has no file %.200q: give a file's ref exactly as you were told it", name)
	case fault.Is(err, fault.InputRequired): // the call has no id yet, at which anybody could answer
		return nil, fault.New(fault.Denied, "a rule wants approval to read %.200q, and nobody can be asked about a ref", name)
	}
	return value, err
}

// isProse reports whether what follows the prefix is a text, which the rules on files must not refuse.
func isProse(name string) bool { return strings.HasPrefix(name, " ") || strings.Contains(name, "\n") }

// looksLikeFile keeps the ref of a deleted or misspelt file from being written somewhere as its content.
func looksLikeFile(name string) bool {
	return strings.Contains(name, "/") || len(path.Ext(name)) > len(".")
}

func (a *attacher) inForm(content io.Reader, file files.File, form fileargs.Form) (string, error) {
	switch form {
	case fileargs.Path:
		return file.Path, nil
	case fileargs.FileURI:
		return (&url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(file.Path))}).String(), nil
	}
	if err := a.makeRoom(file, form); err != nil {
		return "", err
	}
	data := make([]byte, file.Size)
	if _, err := io.ReadFull(content, data); err != nil {
		return "", fault.New(fault.Conflict, "%.200q changed while it was read: try again", file.Name)
	}
	switch {
	case form == fileargs.Base64:
		return base64.StdEncoding.EncodeToString(data), nil
	case form == fileargs.DataURI:
		return "data:" + users.MediaTypeOf(file.Name) + ";base64," + base64.StdEncoding.EncodeToString(data), nil
	case !utf8.Valid(data):
		return "", fault.New(fault.InvalidArguments, "the tool takes text here, and %.200q is not UTF-8 text", file.Name)
	}
	return string(bytes.TrimPrefix(data, []byte("\uFEFF"))), nil
}

// makeRoom counts a file's content as a part of the request's body.
func (a *attacher) makeRoom(file files.File, form fileargs.Form) error {
	a.size += file.Size
	if form != fileargs.Text {
		a.size += file.Size / 3
	}
	if limit := a.Directory.Settings().MaxBody; a.size > int64(limit) {
		return fault.New(fault.TooLarge,
			"this tool takes a file inside its arguments, and with %.200q those are over the limit of %s (maxBody)",
			file.Name, limit)
	}
	return guard.ClaimOf(a.c).HoldBody(a.size)
}
