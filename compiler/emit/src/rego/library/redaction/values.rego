# == Redaction of a value ==

# `value` with each string, number and key in it redacted, or null if that changes nothing.
# `key` is the key above `value`, or null for a whole response, whose `name` is the tool's and stays.
redacted(value, key, classes) := rebuilt_with(nodes, new_values, new_keys) if {
	is_value(value)
	all_nodes := [[path, node] | walk(value, [path, node])]
	keys := {name | some [_, node] in all_nodes; is_object(node); some name, _ in node}
	stated := stated_names(value, all_nodes)
	excepted := classes_by_path("except_keys", all_nodes, stated, classes)
	tokens := whole_tokens(all_nodes, classes_by_path("keys", all_nodes, stated, classes), excepted, stated, classes)
	nodes := without_nodes_below(tokens, all_nodes)
	new_values := {path: new |
		some [path, node] in nodes
		[key, path, type_name(node)] != [null, ["name"], "string"]
		names := array.concat([nearest_key(path, key)], object.get(stated, [path], []))
		new := redacted_node(path, node, names, not_excepted(path, excepted, classes), tokens, key, value)
		new != node
	}
	masked_keys := {name: redacted_text(name, [], classes) | some name in (keys - protocol_keys)}
	new_keys := {path: numbered_keys(node, masked_keys) |
		masked_keys != {}
		some [path, node] in nodes
		is_object(node)
		not new_values[path]
	}
	count(new_values) + count(new_keys) > 0
} else := null

# The classes of several rules, as one list.
classes_of(rules) := [class | some classes in rules; some class in classes]

# MCP's own keys, which the gateway needs and which carry no data.
protocol_keys := {"name", "structuredContent", "text", "type"}

# For each path, the classes whose `list` of keys has the path's last key or one of its `stated` names.
classes_by_path(list, nodes, stated, classes) := {} if {
	[class | some class in classes; class[list]] == []
} else := {path: listing |
	some [path, _] in nodes
	listing := [class |
		some name in own_names(path, stated)
		some class in listing_classes(list, name, classes)
	]
	listing != []
}

# The classes whose `list` of keys has a name.
listing_classes(list, name, classes) := [class | some class in classes; matches_key(strings.replace_n(read_as, name), class[list])]

# The last key of a path, and the names that its node has apart from that.
own_names(path, stated) := array.concat([key | key := path[count(path) - 1]; is_string(key)], object.get(stated, [path], []))

# The classes, less those that are `excepted` at a path or above it.
not_excepted(path, excepted, classes) := classes if {
	excepted == {}
} else := [class | some class in classes; not class in above] if {
	above := {class | some length in numbers.range(0, count(path)); some class in excepted[array.slice(path, 0, length)]}
}

# For each path, the token that replaces its whole value. Of several, the longest and then the first.
whole_tokens(nodes, keyed, excepted, stated, all_classes) := {path: value_token(node, classes, not_excepted(path, excepted, all_classes)) |
	keyed != {}
	some [path, node] in nodes
	node != null
	classes := [class |
		some class in not_excepted(path, excepted, keyed[path])
		some name in own_names(path, stated)
		is_key(strings.replace_n(read_as, name), class)
	]
}

# The token that one of `classes` gives a whole value. The tokens of `all_classes` in it are blanked.
value_token(node, classes, all_classes) := min([[0 - count(token), token] |
	some class in classes
	value := with_tokens_blanked(strings.replace_n(read_as, as_text(node)), all_classes)
	masks_value(value, class)
	token := token_for(value, class)
])[1]

# A string as it is, and any other value as JSON.
as_text(node) := node if {
	is_string(node)
} else := json.marshal(node)

# The nodes, less those that lie inside a value that is masked whole.
without_nodes_below(tokens, nodes) := nodes if {
	tokens == {}
} else := [[path, node] |
	some [path, node] in nodes
	[length | some length, _ in path; tokens[array.slice(path, 0, length)]] == []
]

# What replaces one node of `tree`, if anything does. OPA compares a call's arguments with those of
# earlier calls, in order, so the small ones come first.
redacted_node(path, node, names, classes, tokens, key, tree) := token if {
	token := tokens[path]
} else := redacted_text(json.marshal(node), names, classes) if {
	is_number(node)
} else := redacted_base64(node, classes) if {
	is_string(node)
	path[count(path) - 1] in {"blob", "data"}
	is_media(path, key, tree)
	is_base64(node)
} else := redacted_text(without_utf16_nuls(node), names, classes) if is_string(node)

# A UTF-16 file that a server read as UTF-8 has a NUL beside each letter, which would hide every identifier.
without_utf16_nuls(text) := replace(text, "\u0000", "") if {
	regex.match(`^[^\x00]{0,3}\x00(?:[^\x00]\x00){3}`, text)
} else := text

# The new name of each key of an object, if any is masked. Keys that mask alike get `#2`, `#3` and so on,
# passing over the numbers that some key already ends in.
numbered_keys(node, masked_keys) := {key: concat("", [name, suffixes[index - first_of[name]]]) |
	some index, [name, _, key] in ordered
} if {
	ordered := sort([[name, name != key, key] | some key, _ in node; name := object.get(masked_keys, key, key)])
	true in {is_masked | some [_, is_masked, _] in ordered}
	first_of := {name: index | some index, [name, _, _] in ordered; not ordered[index - 1][0] == name}
	in_use := {suffix | some name, _ in first_of; some suffix in regex.find_n(`#\d+$`, name, 1)}
	suffixes := array.concat([""], [suffix |
		some number in numbers.range(2, 2 * count(ordered))
		suffix := sprintf("#%d", [number])
		not suffix in in_use
	])
}

# The value that `nodes` make up, with its changes. Rego has no recursion and `json.patch` is quadratic, so
# the nodes are written as JSON in the order of their paths. A line break ends each member and becomes a comma.
rebuilt_with(nodes, new_values, new_keys) := json.unmarshal(replace(trim_suffix(closed, "\n"), "\n", ",")) if {
	parts := sort([part |
		some [path, node] in nodes
		name := concat("", [concat("", [json.marshal(new_name), ":"]) |
			last := path[count(path) - 1]
			is_string(last)
			new_name := object.get(new_keys, [array.slice(path, 0, count(path) - 1), last], last)
		])
		some part in json_parts(path, name, object.get(new_values, [path], node))
	])
	closed := strings.replace_n({"\n]": "]", "\n}": "}"}, concat("", [text | some [_, text] in parts]))
}

# The JSON of one node without its members, each part with the path by which it sorts. An object sorts after
# every key and index, so a closing bracket follows all the members.
json_parts(path, name, node) := [[path, concat("", [name, opener])], [array.concat(path, [{}]), closer]] if {
	[opener, closer] := {"array": ["[", "]\n"], "object": ["{", "}\n"]}[type_name(node)]
} else := [[path, concat("", [name, json.marshal(node), "\n"])]]

# Whether redaction by `classes` would change an item: "yes", "no" or "unreadable".
has_class(item, classes) := "yes" if {
	keyed := [class | some class in classes; is_key(strings.replace_n(read_as, item.key), class)]
	value_token(text_of(item.value), keyed, classes) != text_of(item.value)
} else := "yes" if {
	redacted_text(text_of(item.value), [item.key], classes)
} else := "no" if {
	is_string(text_of(item.value))
} else := "unreadable"
