package openapi

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"mcpbridge/bridge/tools/schema/translate"
	"mcpbridge/bridge/wire/jsontree"
)

func sampleString(schema *jsontree.Node) *jsontree.Node {
	if value := map[string]string{
		"date": "2026-01-31", "time": "12:00:00Z", "date-time": "2026-01-31T12:00:00Z", "duration": "PT1H",
		"email": "name@example.com", "hostname": "example.com", "ipv4": "192.0.2.1", "ipv6": "2001:db8::1",
		"uri": "https://example.com/", "url": "https://example.com/", "uuid": "3fa85f64-5717-4562-b3fc-2c963f66afa6",
	}[schema.Get("format").Text()]; value != "" {
		return jsontree.String(value)
	}
	least, _ := schema.Get("minLength").Number()
	if schema.Get("pattern") != nil || least > maxExampleSize {
		return nil
	}
	value := "text" + strings.Repeat("x", max(0, int(least)-4))
	if most, limited := schema.Get("maxLength").Number(); limited && most < float64(len(value)) {
		value = value[:int(most)]
	}
	return jsontree.String(value)
}

// sampleNumber tries 1, and then the numbers at and next to the bounds.
func sampleNumber(schema *jsontree.Node) *jsontree.Node {
	bound := func(keyword string, otherwise float64) float64 {
		if n, ok := schema.Get(keyword).Number(); ok {
			return n
		}
		return otherwise
	}
	least, above := bound("minimum", math.Inf(-1)), bound("exclusiveMinimum", math.Inf(-1))
	most, below := bound("maximum", math.Inf(1)), bound("exclusiveMaximum", math.Inf(1))
	unit, low, high := bound("multipleOf", 1), max(least, above), min(most, below)
	up, down := math.Ceil(low/unit)*unit, math.Floor(high/unit)*unit
	tries := []float64{unit, up, up + unit, down, down - unit}
	if schema.Get("multipleOf") == nil && slices.Contains(translate.TypesOf(schema), "number") {
		tries = append(tries, (low+high)/2)
	}
	for _, n := range tries {
		if n >= least && n > above && n <= most && n < below {
			return jsontree.Literal(strconv.FormatFloat(n, 'f', -1, 64))
		}
	}
	return nil
}
