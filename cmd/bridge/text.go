package main

import (
	"strconv"
	"strings"
	"unicode"
)

// printable keeps a server's text from moving the cursor or starting a line of its own.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}
