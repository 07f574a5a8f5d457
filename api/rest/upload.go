package rest

import (
	"context"
	"errors"
	"io"
	"mime/multipart"
	"strings"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/bridge/files"
	"mcpbridge/bridge/users"
	"mcpbridge/bridge/wire/fault"
)

// incoming is one file of a request. Its content is nil after the last.
type incoming struct {
	name    string
	content io.Reader
}

// upload stores a first file and those that follow, or none of them.
func (h Files) upload(c echo.Context, first incoming, next func() (incoming, error)) (FileList, error) {
	folder, err := h.Folders.Of(guard.Caller(c))
	if err != nil {
		return FileList{}, err
	}
	upload := folder.Begin()
	defer upload.Close()
	var stored []files.File
	// Each file's operation lasts until all are stored, so that its line in the ledger has the outcome of the whole.
	var write func(incoming) error
	write = func(file incoming) error {
		return h.do(c, users.WriteFiles, file.name, func(ctx context.Context) error {
			if err := upload.Add(ctx, file.name, file.content); err != nil {
				return badForm(err)
			}
			following, err := next()
			switch {
			case err != nil:
				return badForm(err)
			case following.content != nil:
				return write(following)
			case ctx.Err() != nil: // a deleted user's folder must not come back
				return context.Cause(ctx)
			}
			stored, err = upload.Commit(ctx)
			return err
		})
	}
	if err := write(first); err != nil {
		return FileList{}, err
	}
	var list FileList
	describe := h.describer(c)
	for _, file := range stored {
		list.Files = append(list.Files, describe(file))
	}
	return list, nil
}

func nextFileOf(form *multipart.Reader) (incoming, error) {
	for {
		part, err := form.NextPart()
		switch {
		case err == io.EOF: //nolint:errorlint // a form that is cut short gives an error that wraps io.EOF
			return incoming{}, nil
		case err != nil:
			return incoming{}, err
		case part.FileName() != "":
			// Browsers write a quotation mark in this way.
			return incoming{strings.ReplaceAll(part.FileName(), "%22", `"`), part}, nil
		}
	}
}

// badForm words a failure to read the body, unless it has words already.
func badForm(err error) error {
	if _, isWorded := errors.AsType[*fault.Error](err); isWorded {
		return err
	}
	return fault.New(fault.BadRequest, "the body must be whole, and that of a POST a multipart/form-data form with a file: %v", err)
}
