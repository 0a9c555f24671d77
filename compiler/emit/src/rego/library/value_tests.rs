//! The Rego for each test on a value. It stands beside the `match`, so that a new test cannot lack it.

use gatewright_policy::{Comparison, Test};

/// How a policy calls one test.
pub(in crate::rego) struct Wording {
    /// The library's function.
    pub function: &'static str,
    /// Words for the name of a helper that makes the test, and for that of its operand.
    pub helper: &'static str,
    pub operand: &'static str,
}

/// A test that `restricts` may take more spellings than one that grants.
pub(in crate::rego) fn wording(test: &Test, restricts: bool) -> Wording {
    let (function, helper, operand) = match test {
        Test::In(_) => (if restricts { "is_like_id" } else { "is_id" }, "is listed", "list"),
        Test::StartsWith(_) => ("starts_with", "has prefix", "prefixes"),
        Test::EndsWith(_) => ("ends_with", "has ending", "endings"),
        Test::Contains(_) => ("contains_one", "contains text", "texts"),
        Test::InDomain(_) => ("is_in_domain", "is in domain", "domains"),
        Test::Under(_) => (if restricts { "may_be_under" } else { "is_under" }, "is in folder", "folders"),
        Test::Matches(_) => ("matches", "matches", "patterns"),
        Test::AtLeast(_) => ("at_least", "reaches min", "min"),
        Test::AtMost(_) => ("at_most", "is within max", "max"),
        Test::Class(_) => ("has_class", "has class", "classes"),
        Test::Bounded(_) => ("has_whole", "has listed part", "parts"),
        Test::Before(_) => ("is_before", "is early", "moment"),
        Test::After(_) => ("is_at_or_after", "is late", "moment"),
        Test::Within(_) => ("is_within", "is near now", "length"),
        Test::Sql(_) => ("is_statement", "is allowed sql", "guard"),
        Test::Against(comparison, _) => {
            let ([grant, restriction], helper) = match comparison {
                Comparison::Equals => (["is_same", "may_be_same"], "equals"),
                Comparison::In => (["is_among", "may_be_among"], "is in"),
                Comparison::StartsWith => (["starts_with_operand", "may_start_with_operand"], "starts with"),
                Comparison::EndsWith => (["ends_with_operand", "may_end_with_operand"], "ends with"),
                Comparison::Contains => (["contains_operand"; 2], "contains"),
                Comparison::Under => (["is_under_operand", "may_be_under_operand"], "is under"),
                Comparison::AtLeast => (["at_least_operand"; 2], "reaches"),
                Comparison::AtMost => (["at_most_operand"; 2], "is within"),
                Comparison::Below => (["below_operand"; 2], "is below"),
            };
            (if restricts { restriction } else { grant }, helper, "operands")
        }
    };
    Wording { function, helper, operand }
}

pub(super) const SECTION: &str = r##"# == Testing values ==

# Each test answers "yes", "no" or "unreadable". A restriction holds unless it is "no", and a grant only on "yes".
answer(true) := "yes"

answer(false) := "no"

# Whether the value is one of `ids`. 42, 42.0 and "42" are one id.
is_id(value, ids) := "yes" if {
	is_number(value)
	contains(text_of(value), ".")
	text_of(value) in {decimal(id) | some id in ids}
} else := answer(text_of(value) in ids) if {
	is_value(value)
} else := "unreadable"

# As `is_id`, for a restriction, which also holds for what a server could turn into one of `ids`, such as " 042",
# "42abc" and "0x2A".
is_like_id(value, ids) := "yes" if {
	is_string(value)
	loose_number(value) in ids
} else := "yes" if {
	is_string(value)
	some [_, leading] in regex.find_all_string_submatch_n(`{{ patterns.leading_number }}`, trim_space(value), 1)
	leading in ids
} else := "unreadable" if {
	is_coercible(text_of(value))
	some id in ids
	decimal(id)
} else := is_id(value, ids)

# The one spelling of the number in a text, which may have spaces, a plus and underscores.
loose_number(text) := decimal(replace(trim_prefix(trim_space(text), "+"), "_", ""))

# Whether a server may read the text as another number than `loose_number` does: it is in another base or script, or is
# a fraction that a double cannot tell from a whole number.
is_coercible(text) if {
	not loose_number(text)
	regex.match(`{{ patterns.coercible }}`, trim_space(text))
}

is_coercible(text) if count(regex.find_n(`{{ patterns.nearly_whole }}`, loose_number(text), 1)[0]) >= {{ double_digits }}

# The members of `starts` that the text starts with. It tries the members or the text's starts, whichever are fewer.
starts_of(text, starts) := {start | some start in starts; startswith(text, start)} if {
	count(starts) <= count(text)
} else := {start | some length in numbers.range(0, count(text)); start := substring(text, 0, length); start in starts}

# As `starts_of`, for the members that the text ends with.
endings_of(text, endings) := {ending | some ending in endings; endswith(text, ending)} if {
	count(endings) <= count(text)
} else := {ending | some from in numbers.range(0, count(text)); ending := substring(text, from, -1); ending in endings}

# As `starts_of`, for the members that the text contains.
parts_of(text, parts) := {part | some part in parts; contains(text, part)} if {
	count(parts) <= count(text) * count(text)
} else := {part |
	some from in numbers.range(0, count(text))
	some part in starts_of(substring(text, from, -1), parts)
}

# Whether the value's text starts with one of `starts`.
starts_with(value, starts) := answer(count(starts_of(text_of(value), starts)) > 0) if {
	is_value(value)
} else := "unreadable"

# Whether the value's text ends with one of `endings`.
ends_with(value, endings) := answer(count(endings_of(text_of(value), endings)) > 0) if {
	is_value(value)
} else := "unreadable"

# Whether the value has one of a group's texts as a whole host, address or folder: the `rest` of it fits that pattern.
has_whole(value, groups) := answer(count([group | some group in groups; has_part(text, group)]) > 0) if {
	text := text_of(value)
} else := "unreadable"

# Whether the text has one of the group's `starts`, `endings` or `parts`, with a rest that fits.
has_part(text, group) if {
	some start in starts_of(text, group.starts)
	regex.match(group.rest, trim_prefix(text, start))
}

has_part(text, group) if {
	some ending in endings_of(text, group.endings)
	regex.match(group.rest, trim_suffix(text, ending))
}

has_part(text, group) if contains_one(text, group.parts) == "yes"

# Whether the value's text contains one of `parts`.
contains_one(value, parts) := answer(count(parts_of(text_of(value), parts)) > 0) if {
	is_value(value)
} else := "unreadable"

# Whether the value is one of the domains, or a name below one. A leading dot admits only the names below.
is_in_domain(value, domains) := answer(count(found) > 0) if {
	text := concat("", [".", text_of(value)])
	found := [domain |
		some domain in endings_of(text_of(value), domains)
		endswith(text, concat("", [".", trim_prefix(domain, ".")]))
	]
} else := "unreadable"

# Whether the value is one of the folders, each of which ends with a slash, or a path below one.
is_under(value, folders) := "no" if {
	value == ""
} else := starts_with(concat("", [text_of(value), "/"]), folders) if {
	is_value(value)
} else := "unreadable"

# As `is_under`, for a restriction, which finds a relative folder at any depth.
may_be_under(value, folders) := "yes" if {
	path := concat("", ["/", text_of(value), "/"])
	some folder in parts_of(path, folders)
	not startswith(folder, "/")
	contains(path, concat("", ["/", folder]))
} else := is_under(value, folders)

# Whether one of the patterns matches somewhere in the value's text.
matches(value, patterns) := answer(true in {regex.match(pattern, text) | some pattern in patterns}) if {
	text := text_of(value)
} else := "unreadable"

# Whether the value is a number that is not below `bound`.
at_least(value, bound) := answer(number_of(value) >= bound) if {
	is_value(value)
} else := "unreadable"

# Whether the value is a number that is not above `bound`.
at_most(value, bound) := answer(number_of(value) <= bound) if {
	is_value(value)
} else := "unreadable"
"##;
