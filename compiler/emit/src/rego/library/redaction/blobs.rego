# == Files in Base64 ==

# Whether `path` leads to where MCP puts the bytes of an image, a sound or a resource. `key` is the key above `tree`.
is_media(path, key, tree) if {
	above := array.slice(path, 0, count(path) - 1)
	holds_media(path[count(path) - 1], nearest_key(above, key), object.get({"": tree}, array.concat([""], above), {}))
}

# Takes a key, the key above its object, and that object. An image, a sound, or what older servers call a blob.
holds_media("data", _, parent) if parent.type in {"audio", "blob", "image"}

# An embedded resource.
holds_media("blob", "resource", _)

# The contents of a resource that was read.
holds_media("blob", _, parent) if "uri" in object.keys(parent)

# Standard base64. A short run of letters and digits may as well be an identifier, and does not count here.
is_base64(text) if {
	rest := trim_left(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/\r\n")
	trim_right(rest, "\r\n") in {"", "=", "=="}
	regex.match(`[+/=]|^(?s:.{64})`, text)
}

# Any other spelling counts if it decodes to UTF-8.
is_base64(text) if is_utf8(base64_bytes(text))

# The bytes of base64 in either alphabet, with or without padding and line breaks.
base64_bytes(text) := base64.decode(padded) if {
	digits := trim_right(strings.replace_n({"-": "+", "_": "/", " ": "", "\t": "", "\r": "", "\n": ""}, text), "=")
	padded := concat("", [digits, ["", "?", "==", "="][count(digits) % 4]])
	base64.is_valid(padded)
}

# JSON turns each byte that is not UTF-8 into U+FFFD.
is_utf8(bytes) if json.unmarshal(json.marshal(bytes)) == bytes

# Base64 that holds text is decoded, redacted and encoded again. Any other stays as it is.
redacted_base64(text, classes) := base64.encode(file_bytes(file, redacted_text(file.text, [], classes))) if {
	file := text_file(base64_bytes(text))
} else := text

# UTF-16 begins with a byte order mark or with four ASCII characters. Undefined for binary data.
encoding_of(bytes) := "utf-16le" if {
	regex.match(`^(?:fffe|(?:[0-7].00){4})`, hex.encode(bytes))
} else := "utf-16be" if {
	regex.match(`^(?:feff|(?:00[0-7].){4})`, hex.encode(bytes))
} else := "utf-8" if {
	not contains(bytes, "\u0000\u0000")
	is_utf8(bytes)
} else := "latin-1" if is_printable(bytes)

# Whether a text has no control characters but those of spacing, terminals and DOS.
is_printable(text) if not regex.match(`[\x00-\x08\x0E-\x19\x1C-\x1F]`, text)

# The text that some bytes hold, and unless that is UTF-8, its encoding and the bytes of each of its characters.
text_file(bytes) := {"text": bytes} if {
	encoding_of(bytes) == "utf-8"
} else := {"text": text, "form": form, "unit_of": {char: unit | some unit, char in char_of; char != "\ufffd"}} if {
	form := encodings[encoding_of(bytes)]
	hex_units := regex.find_n(form.unit, hex.encode(bytes), -1)
	char_of := {unit: json.unmarshal(sprintf(`"%s"`, [regex.replace(unit, `(..)(..)?`, form.escape)])) |
		some unit in {unit | some unit in hex_units}
	}
	text := concat("", [char_of[unit] | some unit in hex_units])
	is_printable(text)
}

# A new text in a file's encoding. A character that only a token has must be ASCII, or becomes `?`.
file_bytes(file, text) := text if {
	not file.form
} else := hex.decode(concat("", [object.get(file.unit_of, char, ascii_unit(char, file.form)) | some char in split(text, "")]))

# In hex: the bytes of one character, those bytes as a JSON escape, and where an ASCII byte stands among them.
encodings := {
	"latin-1": {"unit": `..`, "escape": `\u00${1}`, "ascii": "%s"},
	"utf-16be": {"unit": `d[89ab]..d[c-f]..|....`, "escape": `\u${1}${2}`, "ascii": "00%s"},
	"utf-16le": {"unit": `..d[89ab]..d[c-f]|....`, "escape": `\u${2}${1}`, "ascii": "%s00"},
}

# In hex, the bytes of a character that the text did not have.
ascii_unit(char, form) := sprintf(form.ascii, [hex.encode(regex.replace(char, `[^[:ascii:]]`, "?"))])
