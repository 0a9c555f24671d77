# == Finding spans by patterns ==

# [marking, pattern, class] for each of `patterns` that matches in `decoded`, which is the value of `names`.
pattern_markings(decoded, names, patterns) := [[marking, pattern, class] |
	some [pattern, class] in patterns
	some marking in class_markings(decoded, names, pattern, class)
	contains(marking, "\u001c")
]

# The spans for the matches in all the markings.
pattern_spans(markings) := array.concat(spans, spans_beside(spans, markings)) if {
	spans := [span | some [marking, pattern, class] in markings; some span in class_spans(marking, pattern, class)]
}

# A marking is a text with \x1C before each match and \x1D after it, since OPA's regex functions give no offsets.
marked(text, pattern) := regex.replace(text, pattern, marking_template(pattern))

# The group `mask` narrows a match. The groups `before` and `after` then hold the rest of it.
marking_template(pattern) := "${before}\u001c${mask}\u001d${after}" if {
	contains(pattern, "(?P<mask>")
} else := "\u001c${0}\u001d"

# A span for each match in a marking.
marked_spans(marking, replacement) := [[start, ends[index], replacement] | some index, start in starts] if {
	is_string(replacement)
	starts := mark_offsets("\u001c", replace(marking, "\u001d", ""))
	ends := mark_offsets("\u001d", replace(marking, "\u001c", ""))
}

# Where the marks stand in the unmarked text. Each takes the place of the character after it, so none shifts another.
mark_offsets(mark, marking) := indexof_n(regex.replace(marking, concat("", [mark, `(?s:.?)`]), mark), mark)

# [start, text] for each match in a marking.
marked_matches(marking) := [[spans[index][0], trim_left(match, "\u001c")] |
	some index, match in regex.find_n(`\x1C[^\x1D]*`, marking, -1)
] if {
	spans := marked_spans(marking, "")
}

# The markings of one pattern. One with a `region` searches only there. A class with labels searches only what a
# label covers: the text after one, and the start of a value whose name ends in one.
class_markings(decoded, names, pattern, class) := [marked_within(marked(decoded, pattern.region), sought(pattern))] if {
	pattern.region
} else := [marked(decoded, sought(pattern))] if {
	not class.labels
} else := array.concat([after_label], [marked_after("^", decoded, sought(pattern)) | count(labels) > 0]) if {
	after_label := marked_after(label_pattern(class.labels), without_headers(decoded, class), sought(pattern))
	labels := {name | some name in names; is_string(name); is_label(strings.replace_n(read_as, name), class)}
}

# A pattern that has `groups` is sought with the rest of the run of groups in which it matches.
sought(pattern) := sprintf(`(?:%s)%s*\b`, [pattern.regex, pattern.groups.alphabet]) if {
	pattern.groups
} else := pattern.regex

# The spans for the matches in a marking. Most classes take each match as it is.
class_spans(marking, pattern, class) := marked_spans(marking, class.token) if {
	object.keys(class) & {"check", "keep", "pseudonym"} == set()
	not contains(marking, "\u001e")
	not has_excepted(marking, class)
} else := [judged_span(start + offset, identifier, class) |
	some [start, match] in marked_matches(marking)
	some [offset, identifier] in identifiers_in(match, pattern)
]

# [offset, text] for what may be an identifier in a match. In a run of groups, such as a card among other
# numbers, only its check digits tell where one lies. So each choice of neighbouring groups is tried.
identifiers_in(match, pattern) := [[0, match]] if {
	not pattern.groups
} else := [[start, piece] |
	some index, [start, _, _] in groups
	reach := array.slice(groups, index, index + pattern.groups.most)
	pieces := [concat("", array.slice(chars, start, end)) | some [_, end, _] in reach]
	some piece in pieces
	regex.match(whole, piece)
] if {
	whole := sprintf(`^(?:%s)$`, [pattern.regex])
	groups := marked_spans(marked(match, `[0-9A-Za-z]+`), "")
	chars := split(match, "")
}

# The span for a match at `start`. Undefined if it is only tokens, is excepted, or has wrong check digits.
judged_span(start, match, class) := array.concat([start, start + count(match)], replacements(match, class)) if {
	not is_only_tokens(match)
	not is_excepted(match, class)
	passes_check(object.get(class, "check", "none"), letters_and_digits(match))
}

# Whether one of the class's `except` patterns matches all of `match`.
is_excepted(match, class) if regex.match(excepted_pattern(class.except), match)

# Whether the class excepts any match in a marking.
has_excepted(marking, class) if {
	pattern := excepted_pattern(class.except)
	some match in regex.find_n(`\x1C[^\x1D]*`, marking, -1)
	regex.match(pattern, trim_left(match, "\u001c"))
}

# A pattern for a whole text that one of `patterns` matches.
excepted_pattern(patterns) := sprintf(`^(?:(?:%s))$`, [concat(")|(?:", patterns)])

# What checks and `keep` read of a match.
letters_and_digits(text) := regex.replace(text, `[^0-9A-Za-z]`, "")

# A token or a pseudonym. For a class that keeps the ends of a match: those with stars between them, and all stars.
replacements(match, class) := [token_for(match, class)] if {
	not class.keep
} else := [concat("", [head, substring(stars, 0, hidden), tail]), stars] if {
	chars := letters_and_digits(match)
	hidden := (count(chars) - class.keep.first) - class.keep.last
	hidden > 0
	stars := regex.replace(chars, `.`, "*")
	head := substring(chars, 0, class.keep.first)
	tail := substring(chars, class.keep.first + hidden, -1)
} else := [stars, stars] if {
	stars := regex.replace(letters_and_digits(match), `^$|.`, "*")
}

# A match may be excepted for a neighbour that is itself an identifier, as is a phone number right after the digits
# of an SSN. So where spans start or end inside a short excepted match, each part that they cut off is searched again.
spans_beside(spans, markings) := [judged_span(from + offset, match, class) |
	some [start, excepted, pattern, class] in excepted_matches
	inside := offsets(start + 1, start + count(excepted))
	some from in array.concat([start], [cut | some cut in inside; cut in ends])
	some to in array.concat([start + count(excepted)], [cut | some cut in inside; cut in starts])
	from < to
	to - from < count(excepted)
	some [offset, match] in marked_matches(marked(substring(excepted, from - start, to - from), pattern.regex))
] if {
	excepted_matches := [[start, match, pattern, class] |
		some [marking, pattern, class] in markings
		has_excepted(marking, class)
		not pattern.groups
		some [start, match] in marked_matches(marking)
		regex.match(`^(?s:.{2,64})$`, match)
		is_excepted(match, class)
	]
	excepted_matches != []
	spans != []
	starts := {span[0] | some span in spans}
	ends := {span[1] | some span in spans}
} else := []
