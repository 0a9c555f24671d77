# == JSON inside a text ==

# One copy of the decoded text for each depth of JSON inside JSON. Only the quotes of that depth are `"` there.
# Deeper ones are `'` and shallower ones \x1E, so a layer reads as plain JSON with no escapes.
json_layers(text) := [filled_in(replace(folded(template), `"`, layer_quote(0, depth)), chars) |
	some depth in numbers.range(0, deepest + 1)
	char_of := {escape: layer_char(escape, depth) | some escape in distinct}
	chars := [char_of[escape] | some escape in escapes]
] if {
	[template, escapes] := escapes_taken_out(text)
	distinct := {escape | some escape in escapes}
	deepest := max({0} | {quote_depth(escape) | some escape in distinct})
}

# What an escape reads as in the layer for `depth`.
layer_char(escape, depth) := layer_quote(quote_depth(escape), depth) if {
	decoded_escape(escape) == `"`
} else := decoded_escape(escape)

# What a quote of `own_depth` reads as in the layer for `depth`.
layer_quote(own_depth, depth) := `"` if {
	own_depth == depth
} else := "'" if {
	own_depth > depth
} else := "\u001e"

# How deep an escaped quote is. It has 1, 3, 7 and so on backslashes, or 1, 2, 4 before `u0022`. Any others
# belong to the text before it.
quote_depth(escape) := trailing_ones(backslashes) if {
	endswith(escape, `"`)
	backslashes := strings.count(escape, `\`)
} else := trailing_ones(bits.or(backslashes, backslashes - 1)) if {
	endswith(escape, "u0022")
	backslashes := strings.count(escape, `\`)
}

# How many ones a number ends in, written in binary.
trailing_ones(number) := count(binary) - count(trim_right(binary, "1")) if binary := format_int(number, 2)

# A span for the value of each JSON member whose key a class masks, unless it is null. A value of over 4,096
# characters is never excepted and gets no pseudonym: values nest, so reading all of them would be quadratic.
member_spans(text, decoded, classes) := [[offset + value.start, offset + value.end, member_token(token, value, depth)] |
	some class in classes
	member := sprintf(`"%s"\s*:\s*`, [key_pattern(class.keys, `[^"\x1E]`)])
	regex.match(sprintf(`%s["\[{\dft-]`, [member]), decoded)
	chars := split(decoded, "")
	some depth, layer in json_layers(text)
	some [offset, json_text] in marked_matches(marked(layer, sprintf(`%s[^\x1E]*`, [member])))
	some value in member_values(member, json_text)
	is_key(value.key, class)
	value.start < value.end
	token := long_value_token(array.slice(chars, offset + value.start, offset + min([value.end, value.start + 4097])), class)
]

# The token for a value that begins with `chars`. Undefined if the value stays.
long_value_token(chars, class) := class.token if {
	count(chars) > 4096
} else := token_for(concat("", chars), class) if masks_value(concat("", chars), class)

# A token as it stands in a value's place: inside the quotes of a string, and otherwise with its own.
member_token(token, value, depth) := json_escaped(token, depth + 1) if {
	value.is_string
} else := json_string(token, depth)

# The key and the place of the value after each match of `member`. One that is cut short runs to the document's end.
member_values(member, json_text) := [{"key": key, "start": range[0], "end": range[1], "is_string": startswith(value, `"`)} |
	some [start, match] in marked_matches(marked(json_text, sprintf(`%s(?:"[^"]*"?|-?\d[-+.\deE]*|true|false|[\[{])`, [member])))
	[[_, head, key, value]] := regex.find_all_string_submatch_n(`^("([^"]*)"\s*:\s*)((?s:.*))`, match, 1)
	range := value_range(start + count(head), value, ends, length)
] if {
	ends := container_ends(json_text)
	length := count(json_text)
}

# [start, end] of a value that begins with `text`, without a string's quotes.
value_range(start, text, ends, length) := [start, object.get(ends, start, length)] if {
	text in {"[", "{"}
} else := [start + 1, (start + 1) + count(trim(text, `"`))] if {
	startswith(text, `"`)
} else := [start, start + count(text)]

# The end of each list and object, by its start. A bracket's depth is the brackets opened before it, less those
# closed. Sorted by depth, each opening bracket is followed by the one that closes it.
container_ends(json_text) := {bracket.offset: end |
	some index, bracket in by_depth
	bracket.opens
	by_depth[index + 1].depth == bracket.depth
	end := by_depth[index + 1].offset + 1
} if {
	brackets := marked_matches(marked(json_text, `(?P<before>(?:"[^"]*"?|[^"\[\]{}])*)(?P<mask>[\[\]{}]|$)`))
	opening := [[index, offset] | some index, [offset, char] in brackets; char in {"[", "{"}]
	closing := [[index, offset] | some index, [offset, char] in brackets; char in {"]", "}"}]
	by_depth := sort(array.concat(
		[{"depth": begun - (index - begun), "offset": offset, "opens": true} | some begun, [index, offset] in opening],
		[{"depth": (index - ended) - (ended + 1), "offset": offset, "opens": false} | some ended, [index, offset] in closing],
	))
}

# The spans, changed so that JSON in the text still parses. No span covers a quote, so one between JSON's strings
# gives way to each number or word that it touches, and its token gets quotes.
fitted_to_json(text, spans) := spans if {
	spans == []
} else := array.concat(with_escaped_tokens(layers, others), widened) if {
	layers := json_layers(text)
	parts := [[start, part, depth] | some depth, layer in layers; some [start, part] in between_strings(layer)]
	part_ends := {offset: end | some [start, part, _] in parts; end := start + count(part); some offset in offsets(start, end)}

	# Text that begins with a bracket is JSON in every layer. The shallowest counts.
	scalars := object.union_n(array.reverse([{offset: [start + from, start + to, depth] |
		some [from, to, _] in marked_spans(marked(part, `[-+.\w]+`), "")
		some offset in offsets(start + from, start + to)
	} |
		some [start, part, depth] in parts
	]))
	others := [span | some span in spans; span[1] > object.get(part_ends, span[0], 0)]
	widened := sort({over_scalar(span, scalars[offset]) |
		some span in spans
		span[1] <= part_ends[span[0]]
		some offset in offsets(span[0], span[1])
	})
}

# As `fitted_to_json`, with a quick test in front.
fitted_where_needed(text, markings, spans) := fitted_to_json(text, spans) if {
	may_break_json(markings)
} else := spans

# Whether a match begins with a space, or meets punctuation before any quote.
may_break_json(markings) if {
	some [marking, _, _] in markings
	regex.match(`\x1C(?:\s|[-+.\dEaeflnr-u\s\x1D]*[,:\[\]{}])`, marking)
}

# Or a token needs escaping.
may_break_json(markings) if {
	some [_, _, class] in markings
	regex.match(`["\\\x00-\x1F]`, class.token)
}

# [start, text] for the JSON between the strings of a layer: after a closing quote, or from an opening bracket.
between_strings(layer) := [[start, part] | some [start, part] in marked_matches(marked(layer, pattern)); part != ""] if {
	rest := `(?:\s*(?:(?:-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false|null)\s*)?[,:\[\]{}])*\s*`
	pattern := sprintf(`(?P<before>"[^"\x1E]*")(?P<mask>\s*[,:\]}]%s)?|(?P<before>^|\x1E)(?P<mask>\s*[\[{]%s)`, [rest, rest])
}

# The span that replaces a bare number or word. Quotes double their backslashes at each depth, so past five it
# becomes null. Only a span that is the whole of it keeps its ends.
over_scalar(span, [start, end, depth]) := [start, end, "null"] if {
	depth > 5
} else := array.concat([start, end], [json_string(text, depth) | some text in array.slice(span, 2, 4)]) if {
	[span[0], span[1]] == [start, end]
} else := array.concat([start, end], [json_string(span[count(span) - 1], depth) | some _ in array.slice(span, 2, 4)])

# If the whole text is JSON, each token is escaped once for each string that it stands in, up to five.
with_escaped_tokens(layers, spans) := [array.concat([span[0], span[1]], tokens) |
	some span in spans
	tokens := [json_escaped(token, object.get(depths, span[0], 0)) | some token in array.slice(span, 2, 4)]
] if {
	regex.match(`["\\\x00-\x1F]`, concat("", {span[2] | some span in spans}))
	regex.match(`^\s*[\[{]`, layers[0])
	depths := object.union_n([{offset: times |
		times := depth + 1
		some [start, end, _] in marked_spans(marked(layer, `"[^"\x1E]*"?`), "")
		some offset in offsets(start, end)
	} |
		some depth, layer in array.slice(layers, 0, 5)
	])
} else := spans

# The offset of each character of a span.
offsets(start, end) := numbers.range(start, end - 1)

# `text` as a JSON string that stands inside `depth` others.
json_string(text, depth) := json_escaped(concat("", [`"`, json_escaped(text, 1), `"`]), depth)

# `text`, escaped `times` times over. `json.marshal` also escapes for HTML, which is undone.
json_escaped(text, times) := text if {
	times == 0
} else := strings.replace_n({`\`: backslashes, `"`: concat("", [substring(backslashes, 1, -1), `"`])}, once) if {
	for_html := {`\\`: `\\`, `\u0026`: "&", `\u003c`: "<", `\u003e`: ">", `\u2028`: "\u2028", `\u2029`: "\u2029"}
	once := strings.replace_n(for_html, trim_suffix(trim_prefix(json.marshal(text), `"`), `"`))
	backslashes := concat("", [`\` | some _ in numbers.range(1, bits.lsh(1, times - 1))])
}
