package rest

import (
	"context"
	"encoding/base64"
	"math"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/api/httpio"
	"mcpbridge/bridge/files"
	"mcpbridge/bridge/users"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

// listChunk is how much of a list is held before it is sent.
const listChunk = 64 << 10

// listFiles lists the caller's folder.
//
//	@Summary     List your files
//	@Description You have a folder if one of your servers gets `${userDir}`.
//	@ID          bridge:listFiles
//	@Tags        User files
//	@Param       limit query int false "The most files to give. Without it, all are given" minimum(1)
//	@Param       cursor query string false "The nextCursor of the page before"
//	@Param       prefix query string false "Only the names that start with this"
//	@Param       all query bool false "Also folders, links and whatever else counts as an entry"
//	@Success     200 {object} FileList
//	@Failure     400,403,404,429 {object} Problem
//	@Router      /files [get]
func (h Files) listFiles(c echo.Context) error {
	folder, err := h.Folders.Of(guard.Caller(c))
	if err != nil {
		return err
	}
	request, err := parseListRequest(c)
	if err != nil {
		return err
	}
	list := &listWriter{c: c, limit: request.limit, pending: []byte(`{"files":[`)}
	err = h.do(c, users.ReadFiles, "", func(ctx context.Context) error {
		describe := h.describer(c)
		for file, err := range folder.List(ctx, request.query) {
			if err != nil {
				return err
			}
			if !request.all && !file.Mode.IsRegular() {
				continue
			}
			if list.count == list.limit {
				list.hasMore = true
				return nil
			}
			if err := list.add(describe(file)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err // a list that has begun stays unclosed, so it cannot pass for a whole one
	}
	return list.finish(folder.Excess())
}

type listRequest struct {
	query files.Query
	limit int
	all   bool
}

func parseListRequest(c echo.Context) (listRequest, error) {
	after, err := base64.RawURLEncoding.DecodeString(c.QueryParam("cursor"))
	if err != nil {
		return listRequest{}, fault.New(fault.BadRequest, "cursor must be the nextCursor of an earlier page")
	}
	request := listRequest{query: files.Query{Prefix: c.QueryParam("prefix"), After: string(after)}, limit: math.MaxInt}
	if limit := c.QueryParam("limit"); limit != "" {
		request.limit, err = strconv.Atoi(limit)
		if err != nil || request.limit < 1 {
			return listRequest{}, fault.New(fault.BadRequest, "limit must be a whole number from 1: leave it out to get every file")
		}
	}
	if all := c.QueryParam("all"); all != "" {
		request.all, err = strconv.ParseBool(all)
		if err != nil {
			return listRequest{}, fault.New(fault.BadRequest, "all must be true or false")
		}
	}
	return request, nil
}

// listWriter sends a FileList as it is found.
type listWriter struct {
	c            echo.Context
	pending      []byte
	count, limit int
	last         string
	hasMore      bool
}

func (w *listWriter) add(file StoredFile) error {
	if w.count > 0 {
		w.pending = append(w.pending, ',')
	}
	w.pending = append(w.pending, rawjson.Marshal(file)...)
	w.count++
	w.last = file.Name
	if len(w.pending) < listChunk {
		return nil
	}
	response := w.c.Response()
	if !response.Committed {
		response.Header().Set("Content-Type", httpio.JSON)
		response.Header().Set("Cache-Control", "no-store")
		response.WriteHeader(http.StatusOK)
	}
	if httpio.Flush(response, w.pending) != nil {
		return fault.New(fault.Cancelled, "the client has stopped reading the list")
	}
	w.pending = w.pending[:0]
	return nil
}

func (w *listWriter) finish(excess *files.Excess) error {
	w.pending = append(w.pending, ']')
	if w.hasMore {
		w.addMember("nextCursor", base64.RawURLEncoding.EncodeToString([]byte(w.last)))
	}
	if excess != nil {
		w.addMember("overLimit", fault.From(excess.Err).Detail)
	}
	w.pending = append(w.pending, '}')
	if !w.c.Response().Committed {
		return replyFresh(w.c, http.StatusOK, w.pending)
	}
	httpio.EndStream(w.c.Response(), w.pending)
	return nil
}

func (w *listWriter) addMember(name, text string) {
	w.pending = append(w.pending, `,"`+name+`":`...)
	w.pending = append(w.pending, rawjson.Marshal(text)...)
}
