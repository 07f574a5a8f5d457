package guard

import (
	"errors"
	"log/slog"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"mcpbridge/api/httpio"
)

// Observe has a request's failure answered, and then logs and counts the request. A stream counts with no duration.
func Observe(count func(status int, took time.Duration), log *slog.Logger) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			started := time.Now()
			if err := next(c); err != nil {
				c.Error(err)
			}
			w, took := c.Response(), time.Since(started)
			if ctx := c.Request().Context(); log.Enabled(ctx, slog.LevelDebug) {
				// The route stands for the URL, which may hold a ticket, a stream's id or a pasted secret.
				log.LogAttrs(ctx, slog.LevelDebug, "request",
					slog.String("method", c.Request().Method), slog.String("route", c.Path()), slog.Int("status", w.Status),
					slog.Duration("took", took), slog.String("id", w.Header().Get(echo.HeaderXRequestID)))
			}
			if w.Header().Get("Content-Type") == httpio.EventStream {
				took = 0
			}
			count(w.Status, took)
			return nil
		}
	}
}

// Recover turns a handler's panic into a failure that tells the caller nothing of its cause.
func Recover(log *slog.Logger) echo.MiddlewareFunc {
	report := func(_ echo.Context, cause error, stack []byte) error {
		log.Error("a handler panicked", "cause", cause, "stack", string(stack))
		return errors.New("the bridge failed on this request: see its log")
	}
	return middleware.RecoverWithConfig(middleware.RecoverConfig{StackSize: 32 << 10, DisableStackAll: true, LogErrorFunc: report})
}
