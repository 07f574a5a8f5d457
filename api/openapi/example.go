package openapi

import (
	"cmp"
	"slices"

	"mcpbridge/bridge/tools/schema/translate"
	"mcpbridge/bridge/wire/jsontree"
)

// maxExampleSize bounds the work and the bytes of one example.
const maxExampleSize = 4096

// example gives arguments that a schema should accept: those that are required, and those with a
// default. Swagger UI's own example fills in every option, which real tools mostly refuse.
// It is nil when that takes more than simple guesses.
func example(schema *jsontree.Node, schemas *translate.Components) *jsontree.Node {
	s := sampler{schemas: schemas, budget: maxExampleSize}
	value := s.sample(schema)
	if !value.Is('{') || translate.HoldsRef(value) {
		return nil
	}
	return value
}

type sampler struct {
	schemas *translate.Components
	budget  int
}

func (s *sampler) spend(size int) bool {
	s.budget -= size
	return s.budget >= 0
}

// merged folds what a schema refers to, and its allOf, into one set of keywords.
func (s *sampler) merged(schema *jsontree.Node) *jsontree.Node {
	out := jsontree.Object()
	for pending := []*jsontree.Node{schema}; len(pending) > 0 && s.spend(4); pending = pending[1:] {
		for _, m := range pending[0].Fields() {
			switch have := out.Get(m.Name); {
			case !s.spend(1):
				return out
			case m.Name == "$ref":
				pending = append(pending, s.schemas.Target(m.Value))
			case m.Name == "allOf":
				pending = append(pending, m.Value.Items...)
			case have == nil:
				out.Add(m.Name, m.Value)
			case m.Name == "properties" && s.spend(len(m.Value.Members)+len(have.Members)):
				out.Set(m.Name, jsontree.Object(slices.Concat(have.Members, m.Value.Members)...))
			case m.Name == "required" && s.spend(len(m.Value.Items)+len(have.Items)):
				out.Set(m.Name, jsontree.Array(slices.Concat(have.Items, m.Value.Items)...))
			}
		}
	}
	return out
}

func (s *sampler) sample(schema *jsontree.Node) *jsontree.Node {
	schema = s.merged(schema)
	if s.budget < 0 {
		return nil
	}
	if value := given(schema); value != nil {
		return s.withinBudget(value)
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if alternatives := schema.Get(keyword).List(); alternatives != nil {
			schema.Remove(keyword)
			return s.firstOf(schema, alternatives)
		}
	}
	types := translate.TypesOf(schema)
	switch {
	case schema.Get("not") != nil:
		return nil
	case slices.Contains(types, "object") || types == nil && schema.Get("properties") != nil:
		return s.object(schema)
	case slices.Contains(types, "string") || types == nil:
		return s.withinBudget(sampleString(schema))
	case slices.Contains(types, "number") || slices.Contains(types, "integer"):
		return sampleNumber(schema)
	case slices.Contains(types, "array"):
		return s.array(schema)
	case slices.Contains(types, "boolean"):
		return jsontree.Literal("false")
	default:
		return jsontree.Literal("null")
	}
}

func (s *sampler) withinBudget(value *jsontree.Node) *jsontree.Node {
	if value == nil || !s.spend(len(value.AppendTo(nil))) {
		return nil
	}
	return value
}

// firstOf gives each alternative half of what is left, so that an endless one leaves some for the next.
func (s *sampler) firstOf(common *jsontree.Node, alternatives []*jsontree.Node) *jsontree.Node {
	for _, alternative := range alternatives {
		kept := s.budget / 2
		s.budget -= kept
		value := s.sample(jsontree.Object(jsontree.Field("allOf", jsontree.Array(alternative, common))))
		s.budget = max(s.budget, 0) + kept
		if value != nil || kept == 0 {
			return value
		}
	}
	return nil
}

// given is a value that the schema itself offers.
func given(schema *jsontree.Node) *jsontree.Node {
	offers := slices.Concat([]*jsontree.Node{schema.Get("const"), schema.Get("default"), schema.Get("example")},
		first(schema.Get("examples")), first(schema.Get("enum")))
	types := translate.TypesOf(schema)
	for _, offer := range offers {
		if offer != nil && (types == nil || slices.ContainsFunc(types, func(name string) bool { return translate.HasType(offer, name) })) {
			return offer
		}
	}
	return nil
}

func first(list *jsontree.Node) []*jsontree.Node { return list.List()[:min(1, len(list.List()))] }

func (s *sampler) object(schema *jsontree.Node) *jsontree.Node {
	out, properties := jsontree.Object(), schema.Get("properties")
	for _, name := range schema.Get("required").List() {
		value := s.sample(properties.Get(name.Text()))
		if value == nil || !s.spend(len(name.Raw)) {
			return nil
		}
		out.Set(name.Text(), value)
	}
	for _, m := range properties.Fields() {
		value := m.Value.Get("default")
		if s.spend(1) && value != nil && !value.Is('n') && !translate.HoldsRef(value) && value == given(m.Value) && out.Get(m.Name) == nil {
			out.Add(m.Name, s.withinBudget(value))
		}
	}
	return out
}

func (s *sampler) array(schema *jsontree.Node) *jsontree.Node {
	tuple := schema.Get("prefixItems").List()
	least, _ := schema.Get("minItems").Number()
	length := max(least, float64(len(tuple)), 1)
	if most, limited := schema.Get("maxItems").Number(); limited {
		length = min(length, most)
	}
	out := jsontree.Array()
	for i := 0; float64(i) < length; i++ {
		itemSchema := schema.Get("items")
		if i < len(tuple) {
			itemSchema = tuple[i]
		}
		item := s.firstOf(jsontree.Object(), []*jsontree.Node{cmp.Or(itemSchema, jsontree.Object())})
		if item == nil || itemSchema.Is('f') {
			if float64(i) < least {
				return nil
			}
			break
		}
		out.Items = append(out.Items, item)
	}
	return out
}
