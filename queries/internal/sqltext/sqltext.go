// Package sqltext reads SQL only as far as versions need: what it says apart from comments and layout, and what it
// defines and uses.
package sqltext

import (
	"regexp"
	"slices"
	"strings"
)

// A Statement is the tokens of one statement. Words are in lower case, and a qualified name is one token.
type Statement []string

var token = regexp.MustCompile(`(?s)` + strings.Join([]string{
	`--[^\n]*`, `/\*.*?\*/`,
	`[eE]'(?:\\.|''|[^'\\])*'`, `'(?:''|[^'])*'`, `"[^"]*"`,
	`\$\w*\$`, // opens or closes a function's body, or a text
	`[\w.]+`,
	`\S`,
}, "|"))

// Statements splits a script. A function's body is read as SQL, and stays in the statement that defines it.
func Statements(script string) []Statement {
	var statements []Statement
	var current Statement
	var bodyQuote string

	for {
		at := token.FindStringIndex(script)
		if at == nil {
			break
		}
		text := script[at[0]:at[1]]
		script = script[at[1]:]

		switch {
		case strings.HasPrefix(text, "--"), strings.HasPrefix(text, "/*"):
			continue
		case text == ";" && bodyQuote == "":
			statements = append(statements, current)
			current = nil
			continue
		case text == bodyQuote:
			bodyQuote = ""
		case isDollarQuote(text) && current.endsIn("as", "do"):
			bodyQuote = text
		case isDollarQuote(text):
			text, script, _ = strings.Cut(script, text)
			text = "$$" + text + "$$"
		case !strings.ContainsAny(text, `'"`):
			text = strings.ToLower(text)
		}
		current = append(current, text)
	}

	if current != nil {
		statements = append(statements, current)
	}
	return statements
}

func isDollarQuote(text string) bool { return len(text) > 1 && text[0] == '$' }

func (s Statement) endsIn(words ...string) bool {
	return len(s) > 0 && slices.Contains(words, s[len(s)-1])
}

// Defines returns the name of the function, procedure, aggregate or view that s creates or replaces, or else "".
func (s Statement) Defines() string {
	if len(s) < 5 || !slices.Equal(s[:3], Statement{"create", "or", "replace"}) {
		return ""
	}
	return name(s[4])
}

// Uses returns the names in s that can be those of tables, views or functions.
func (s Statement) Uses() []string {
	names := s.Relations()
	for i, word := range s {
		isCalled := i+1 < len(s) && s[i+1] == "("
		if isCalled || strings.Contains(word, ".") {
			names = append(names, name(word))
		}
	}
	return names
}

// Relations returns the words that stand where a FROM clause names a table or a view.
func (s Statement) Relations() []string {
	var names []string
	inFrom := []bool{false} // for each parenthesis that is open

	for i, word := range s {
		depth := len(inFrom) - 1
		if i > 0 && (s[i-1] == "from" || s[i-1] == "join" || s[i-1] == "," && inFrom[depth]) {
			names = append(names, name(word))
		}

		switch word {
		case "(":
			inFrom = append(inFrom, false)
		case ")":
			inFrom = inFrom[:max(depth, 1)]
		case "from":
			inFrom[depth] = i == 0 || s[i-1] != "distinct"
		case "select", "where", "group", "having", "window", "order", "set", "returning", ";":
			inFrom[depth] = false
		}
	}
	return names
}

// name leaves out the default schema.
func name(word string) string { return strings.TrimPrefix(word, "public.") }
