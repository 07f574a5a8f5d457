package api

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"
)

// composed is an Echo whose middleware wraps its handlers once. Echo itself wraps them again for each request.
type composed struct {
	*echo.Echo
	front echo.HandlerFunc
}

// compose takes the middleware that comes before routing.
func compose(front ...echo.MiddlewareFunc) *composed {
	e := echo.New()
	e.OnAddRouteHandler = func(_ string, route echo.Route, handler echo.HandlerFunc, middleware []echo.MiddlewareFunc) {
		e.Router().Add(route.Method, route.Path, wrap(handler, middleware))
	}
	route := func(c echo.Context) error {
		e.Router().Find(c.Request().Method, echo.GetPath(c.Request()), c)
		return c.Handler()(c)
	}
	return &composed{Echo: e, front: wrap(route, front)}
}

func wrap(handler echo.HandlerFunc, middleware []echo.MiddlewareFunc) echo.HandlerFunc {
	for _, outer := range slices.Backward(middleware) {
		handler = outer(handler)
	}
	return handler
}

func (e *composed) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := e.AcquireContext()
	c.Reset(r, w)
	if err := e.front(c); err != nil {
		e.HTTPErrorHandler(err, c)
	}
	e.ReleaseContext(c)
}
