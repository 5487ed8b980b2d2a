package event

// Rule says why a frame opened or closed, for whoever must debug a wrong stack.
// The zero Rule means that the input itself lists the event.
type Rule uint8

var ruleTexts = []string{"listed in the input"}

// NewRule returns a rule with an explanation. It is for package-level variables only.
func NewRule(text string) Rule {
	ruleTexts = append(ruleTexts, text)
	return Rule(len(ruleTexts) - 1)
}

func (r Rule) String() string { return ruleTexts[r] }

// WindowStart is the rule of an entry that stands for one which a window has cut off.
var WindowStart = NewRule("already open at the window's start")

// OpenAtEnd is the rule of the exits that a trace lacks, as their calls had not ended when it did.
var OpenAtEnd = NewRule("still open at the end of the trace")
