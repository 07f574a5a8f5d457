package forward

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
)

// newToken carries a sealed token and its user, whose processes the receiving node may start ahead.
const newToken = "X-Bridge-New-Token"

// Announce tells a user's node of their new token. A failure costs only the head start.
func (f *Forwarder) Announce(ctx context.Context, node, user, token string) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "/", nil)
	if err != nil {
		return
	}
	request.Header.Set(newToken, f.sealer.Seal(newToken, []byte(token+" "+user), time.Now().Add(askTTL)))
	if response, err := f.send(request, node); err == nil {
		_ = response.Body.Close()
	}
}

// HearAnnouncements is the middleware that takes another node's Announce.
func (f *Forwarder) HearAnnouncements(hear func(user, token string)) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			sealed := c.Request().Header.Get(newToken)
			if sealed == "" {
				return next(c)
			}
			text, err := f.sealer.Open(newToken, sealed)
			if err != nil {
				return c.NoContent(http.StatusForbidden)
			}
			token, user, _ := strings.Cut(string(text), " ")
			hear(user, token)
			return c.NoContent(http.StatusNoContent)
		}
	}
}
