package config

import (
	"strings"

	"mcpbridge/bridge/wire/rawjson"
)

// Override changes how one of a server's tools looks to callers.
type Override struct {
	Name        string `key:"name"`
	Description string `key:"description"`
	// Args are the arguments that the operator has fixed. Placeholders name the variables in them that depend on the caller.
	Args         rawjson.Object
	Placeholders []string
	// Secret names those of Args that callers must not see.
	Secret []string
}

// ArgsFor gives the fixed arguments with a user's values filled in.
func (o *Override) ArgsFor(server *Server, user User) (rawjson.Object, error) {
	values, err := user.values(server, o.Placeholders)
	if err != nil {
		return nil, err
	}
	escape := func(text string) string {
		quoted := rawjson.Quote(text)
		return string(quoted[1 : len(quoted)-1])
	}
	var pairs []string
	for placeholder, value := range values {
		// A claim that is a whole value keeps its type.
		if name, isClaim := strings.CutPrefix(placeholder, "claim:"); isClaim {
			pairs = append(pairs, `"`+escape(Placeholder(placeholder))+`"`, string(rawjson.Get(user.Claims, name)))
		}
		pairs = append(pairs, escape(Placeholder(placeholder)), escape(value))
	}
	return rawjson.Split([]byte(strings.NewReplacer(pairs...).Replace(string(o.Args.Bytes())))), nil
}
