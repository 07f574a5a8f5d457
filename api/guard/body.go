package guard

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/labstack/echo/v4"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	// smallBody is read outside the budget that large bodies share, so a flood of large bodies does not stop ordinary calls.
	smallBody = 16 << 10
	// ReadTimeout is the time that a client has for a request's head with a small body, and for each bodyStep of a large one.
	ReadTimeout = 15 * time.Second
	bodyStep    = 128 << 10
)

var errTooLarge = errors.New("the body is too large")

func readBody(c echo.Context, limit config.Size) ([]byte, error) {
	if err := checkEncoding(c); err != nil {
		return nil, err
	}
	body, err := readUpTo(c, int64(limit))
	_, refused := errors.AsType[*fault.Error](err)
	switch {
	case err == nil || refused:
		return rawjson.Trim(body), err
	case errors.Is(err, errTooLarge):
		return nil, fault.New(fault.TooLarge, "the body is over the limit of %s: send less, or raise --max-body (maxBody)", limit)
	}
	return nil, unreadable(err)
}

func readUpTo(c echo.Context, limit int64) ([]byte, error) {
	if c.Request().ContentLength > limit {
		return nil, errTooLarge
	}
	if c.Request().ContentLength >= 0 {
		limit = c.Request().ContentLength
	}
	if c.Request().ContentLength >= 0 && limit <= smallBody {
		body := make([]byte, limit)
		_, err := io.ReadFull(c.Request().Body, body)
		return body, err
	}
	control := http.NewResponseController(c.Response())
	body, err := io.ReadAll(&meteredBody{body: c.Request().Body, limit: limit, claim: ClaimOf(c), control: control, extendAt: smallBody})
	if err == nil && len(body) > smallBody {
		_ = control.SetReadDeadline(time.Time{}) // or it would cancel a long call
	}
	return body, err
}

// meteredBody claims room only as bytes arrive, so a length that is merely declared holds little.
type meteredBody struct {
	body                           io.Reader
	claim                          *Claim
	control                        *http.ResponseController
	limit, read, claimed, extendAt int64
}

func (m *meteredBody) Read(into []byte) (int, error) {
	n, err := m.body.Read(into)
	m.read += int64(n)
	switch {
	case m.read > m.limit:
		return n, errTooLarge
	case m.read <= smallBody:
		return n, err
	case m.read > m.extendAt && err == nil:
		m.extendAt = m.read + bodyStep
		_ = m.control.SetReadDeadline(time.Now().Add(ReadTimeout))
	}
	if m.read > m.claimed {
		m.claimed = min(4*m.read, m.limit) // in steps, or a crowd of bodies would fill the budget with none complete
	}
	return n, cmp.Or(m.claim.HoldBody(m.claimed), err)
}

// StreamBody makes the request's body one that may take any time, as long as it keeps coming. Its errors name their cause.
func StreamBody(c echo.Context) error {
	c.Request().Body = &streamedBody{ReadCloser: c.Request().Body, control: http.NewResponseController(c.Response())}
	return checkEncoding(c)
}

type streamedBody struct {
	io.ReadCloser
	control  *http.ResponseController
	stepLeft int
}

func (s *streamedBody) Read(into []byte) (int, error) {
	if s.stepLeft <= 0 {
		s.stepLeft = bodyStep
		_ = s.control.SetReadDeadline(time.Now().Add(ReadTimeout))
	}
	n, err := s.ReadCloser.Read(into)
	s.stepLeft -= n
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	return n, unreadable(err)
}

func checkEncoding(c echo.Context) error {
	if encoding := c.Request().Header["Content-Encoding"]; len(encoding) > 0 && encoding[0] != "identity" {
		return fault.New(fault.BadRequest, "the body has Content-Encoding %.20q: send it uncompressed", encoding[0])
	}
	return nil
}

func unreadable(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fault.New(fault.BadRequest, "the body came too slowly: each %s must arrive within %s", config.Size(bodyStep), ReadTimeout)
	}
	return fault.New(fault.BadRequest, "the body could not be read: %v", err)
}

// JSONBody returns the body once it is known to be valid JSON. An empty one means {}.
func JSONBody(c echo.Context) ([]byte, error) {
	body := Body(c)
	if len(body) == 0 {
		return []byte("{}"), nil
	}
	if err := rawjson.CheckInput(body); err != nil {
		return nil, fault.New(fault.BadRequest, "%v", err)
	}
	return body, nil
}
