package functions

import (
	"context"
	"strconv"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/api/httpio"
	"mcpbridge/bridge/jobs"
	"mcpbridge/bridge/tools/excerpt"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

// reader is listed beside the tools when results are cut.
var reader = function{
	name:        excerpt.Reader,
	description: "Reads on in a result that was cut. Use it only with the values that the notice at the cut gives.",
	parameters: []byte(`{"type":"object","properties":{"call":{"type":"string","description":"The id of the call"},` +
		`"offset":{"type":"integer","description":"How many characters to skip"}},"required":["call","offset"]}`),
}

// Excerpt is a result as a model takes it.
type Excerpt struct {
	CallID string `json:"call_id" validate:"required"`
	// If it is cut, it ends with a notice that says how to read on. Files are links in it.
	Text string `json:"text" validate:"required"`
	// Only the first part has any.
	Images  []ExcerptImage `json:"images" validate:"required"`
	IsError bool           `json:"is_error" validate:"required"`
	// The characters of the whole text.
	Length int `json:"length" validate:"required"`
	// The offset of the next part, if there is one.
	NextOffset int `json:"next_offset"`
} // @name Excerpt

// ExcerptImage is an image that a model can look at.
type ExcerptImage struct {
	MimeType string `json:"mime_type" validate:"required"`
	// Base64.
	Data string `json:"data" validate:"required"`
} // @name ExcerptImage

// getExcerpt gives a part of a call's result.
//
//	@Summary     Get a call's result as a model takes it
//	@ID          bridge:getExcerpt
//	@Tags        Calls
//	@Param       id path string true "The call's id"
//	@Param       maxLength query int false "The most characters to give, 20000 by default" minimum(1) maximum(10000000)
//	@Param       offset query int false "How many characters to skip" minimum(0)
//	@Success     200 {object} Excerpt
//	@Failure     400,404,409 {object} Problem
//	@Router      /calls/{id}/excerpt [get]
func (h Handler) getExcerpt(c echo.Context) error {
	return h.replyKept(c, c.Param("id"), c.QueryParam("offset"))
}

// readOn answers a call of the reader.
func (h Handler) readOn(c echo.Context) error {
	arguments, err := guard.JSONBody(c)
	if err != nil {
		return err
	}
	offset := rawjson.Get(arguments, "offset")
	if rawjson.IsString(offset) {
		offset = []byte(rawjson.String(offset))
	}
	return h.replyKept(c, calledID(c), string(offset))
}

// calledID is the call that the reader is to read, or empty.
func calledID(c echo.Context) string {
	arguments, _ := guard.JSONBody(c) // readOn refuses a faulty one
	return rawjson.String(rawjson.Get(arguments, "call"))
}

// nameCall puts the id where the middleware that finds a call's node looks for it.
func nameCall(c echo.Context) error {
	c.SetParamNames("id")
	c.SetParamValues(calledID(c))
	return nil
}

func (h Handler) replyKept(c echo.Context, id, offsetText string) error {
	length, err := maxLengthOf(c)
	if err != nil {
		return err
	}
	offset, err := strconv.ParseUint(offsetText, 10, 31)
	if err != nil && offsetText != "" {
		return fault.New(fault.BadRequest, "offset must be a whole number from 0")
	}
	job, err := h.Jobs.Job(c.Request().Context(), guard.Caller(c), id)
	if err != nil {
		return err
	}
	if !job.HasEnded() {
		return fault.New(fault.Conflict, "the call has not ended: wait for it at /calls/{id}")
	}
	return h.replyExcerpt(c, job, int(offset), length)
}

func (h Handler) replyExcerpt(c echo.Context, job *jobs.Job, offset, length int) error {
	source := excerpt.Source{CallID: job.ID, BaseURL: httpio.BaseURL(c.Request())}
	source.Media, source.Files, source.MoreFiles = job.Attachments()
	result, err := job.Outcome(context.Background()) // it has ended
	source.Result = result.Raw
	if err != nil {
		source.Failure = fault.From(err).Detail
	}
	c.Response().Header().Set("Cache-Control", "no-store")
	return reply(c, rawjson.Marshal(excerpt.Of(source, offset, length)))
}

func wantsExcerpts(c echo.Context) bool { return c.QueryParams().Has("maxLength") }

func maxLengthOf(c echo.Context) (int, error) {
	if !wantsExcerpts(c) {
		return excerpt.DefaultLength, nil
	}
	length, err := strconv.Atoi(c.QueryParam("maxLength"))
	if err != nil || length < 1 || length > excerpt.MaxLength {
		return 0, fault.New(fault.BadRequest, "maxLength must be a number of characters from 1 to %d", excerpt.MaxLength)
	}
	return length, nil
}
