//! The value that follows a key in a text, in any of the forms that files and programs write.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use gatewright_policy::re2::Node;

use super::prefilter::ByteSet;
use super::prefix::Prefix;
use crate::Pattern;
use crate::kernels::ones;

/// One way to give a key its value. The patterns read the decoded text, in which `\x1F` stands for `_`.
pub struct Form {
    pub about: &'static str,
    /// What the text before the key must end in. A choice needs a group, since `$` is put after it.
    pub head: &'static str,
    /// What leads from the key to the value, in parts.
    pub link: &'static [&'static str],
    /// The value, and anything that must follow it.
    pub value: &'static str,
    /// The value ends before the first match of this.
    pub until: &'static str,
    /// Whether the value may as well be code or prose.
    pub is_doubtful: bool,
}

/// A value may hold this many words that are keys themselves, less one. That keeps the time linear.
pub const REACH: usize = 8;

/// The parts that several forms share, with their names and purposes.
pub const SHARED: [(&str, &str, &str); 7] = [
    ("assignment_sign", "`:`, `=`, `=>` or `:=`, after a key that may be quoted or have a type.", ASSIGNMENT),
    ("bare_sign", "The same after a key with no quotes, and an HTTP scheme if there is one.", BARE_SIGN),
    (
        "value_member",
        "From a name that is itself a value, past two other members at most, to a `value`.",
        PAIR,
    ),
    ("literal_opening", "What may stand before a string's quote.", OPENING),
    (
        "line_start",
        "A line's start, with its number, its indentation and the first parts of a dotted key.",
        LINE,
    ),
    ("next_setting", "The next setting, or the punctuation that closes this one.", NEXT),
    ("line_rest", "The same in a value that may have spaces, or a comment.", LINE_REST),
];
const ASSIGNMENT: &str =
    r#"["'\x60*\]]{0,3}[ \t\x1B]*(?::[ \t]*[\w\x1F&<>\[\]|.? ]{1,40} =[ \n]|=>|:=|[:=])"#;
const BARE_SIGN: &str = r"(?:[\x60*]{0,3}|</\w+>)[ \t\x1B]*(?::[ \t]*[\w\x1F&<>\[\]|.? ]{1,40} = |[:=])(?:\*\* |</\w+> )?[ \t\x1B]*(?:(?i:bearer|basic|token) +)?";
pub(super) const PAIR: &str = r#"["']?[\s,]+(?:["']?[\w\x1F]+["']?[:=] ?["']?[\w\x1F .-]*["']?[\s,]+){0,2}["']?(?:[Ss]tring|Parameter)?[Vv]alue["']? ?[:=]"#;
const OPENING: &str = r"\s*(?:(?:Secret\w*|Some|String::from|new String)\()?[bru]?";
const LINE: &str = r"(?:^\x{FEFF}?|\n)[ \t]*(?:[\w\x1F./:-]*\d[→:\t-])?[ \t#>*+/-]*(?:[\w\x1F-]+\.)*\x1F*";
const NEXT: &str = r"[;&,][A-Za-z][\w\x1F ]*=[^=]|</|[,;)'\x60\]}\x1B]+$";
const LINE_REST: &str =
    r"[\s,;]+[A-Za-z][\w\x1F.-]*(?::\s|=[^=\s])|\s+(?:#|//|\||--[a-z]|\\\r?$)|</|'\s+-|[\s,;'\x60\x1B]+$";

const ELEMENT: Form = Form {
    about: "An XML element: `<password>…</password>`.",
    head: r"<(?:\w+:)?",
    link: &[r"(?:\s[^<>]*)?>\s*(?:<!\[CDATA\[)?"],
    value: r#"[^\s<"][^<"]*</"#,
    until: r"(?:\]\]>)?\s*</",
    is_doubtful: false,
};

const REST_OF_LINE: Form = Form {
    about: "The rest of a line: YAML, an INI file or an HTTP header.",
    head: LINE,
    link: &[BARE_SIGN],
    value: r#"[^\s"':=>][^\n"]*"#,
    until: LINE_REST,
    is_doubtful: true,
};

/// The first that fits counts.
pub const FORMS: [Form; 22] = [
    Form {
        about: "A string in double quotes. If it is cut short, the rest of its line.",
        head: "",
        link: &[r#"(?: ?= ?""|(?:"#, ASSIGNMENT, "|", PAIR, r"| [|?]{2}|[ \t])", OPENING, ")\""],
        value: r#"[^\s",:;)\]}>](?:[^"]*"|[^"\n]*)"#,
        until: "\"",
        is_doubtful: false,
    },
    Form {
        about: "A string in single quotes.",
        head: "",
        link: &["(?: ?= ?''|(?:", ASSIGNMENT, "|", PAIR, r"| [|?]{2}|[ \t])", OPENING, ")'"],
        value: r#"[^\s'",:;)\]}>](?:[^'"]*'|[^\s',]*'|[^'"\n]*)"#,
        until: "'",
        is_doubtful: false,
    },
    Form {
        about: "A string in backticks.",
        head: "",
        link: &[BARE_SIGN, r"\x60"],
        value: r#"[^\s\x60",.:;)][^\n\x60"]*\x60"#,
        until: r"\x60",
        is_doubtful: true,
    },
    Form {
        about: "A number after a quoted key: `'pin': 1234`.",
        head: "",
        link: &[r#"(?:["']\]? ?(?:=>|[:=])|"#, PAIR, r")\s*"],
        value: r"-?\d[\d.]*(?:[,;)}\]\r\n]|$)",
        until: r"[^-\d.]",
        is_doubtful: false,
    },
    ELEMENT,
    Form {
        about: "The element beside one that holds a name: `<key>password</key><string>…</string>`.",
        head: "",
        link: &[r":?</(?:[Kk]ey|[Nn]ame|th|dt)>\s*<(?:[Vv]alue|string|td|dd)\b[^<>]*>\s*"],
        ..ELEMENT
    },
    Form {
        about: "The second of a row's two cells, between bars. Over a rule it would be a header.",
        head: r"(?:^|\n)[|│]? *[\x60*]*",
        link: &[r"[\x60*:]* +[|│] +\x60?"],
        value: r#"[^\s|│"][^\n|│"]*[|│]?[ \r]*(?:$|\n(?:[ |│]*[^-=─\s|│:+├]|-\[|\s*$|\r?\n|[+└][-+─┴┘]+\s*(?:$|\n[^|│])))"#,
        until: r"\x60?\s*(?:[|│\n]|$)",
        is_doubtful: true,
    },
    Form {
        about: "The second of two cells in CSV or HTML. A word of letters alone may be a header.",
        head: r"(?:\n|<tr>\s*<td\b[^<>]*>)",
        link: &[r"(?:[,\t]|:?</td>\s*<td\b[^<>]*>)"],
        value: r#"[^\s,<"]*[\d!@#^][^\s,<"]*[^\s,<"\d)\]}]+\d*(?:</td>|\r?\n|$)|[^\s,<"]+\d\d(?:</td>|\r?\n|$)"#,
        until: r"[\s<]",
        is_doubtful: true,
    },
    Form {
        about: "An option's argument, on a command line or in a list.",
        head: r#"(?:^|[\s"'\[])--?"#,
        link: &[r#"(?:["'],\s*["']|["']?\r?\n\s*- ["']?| +)"#],
        value: r#"[^\s"'=-][^\s"']*"#,
        until: r"[,;)\x60\]]+$",
        is_doubtful: true,
    },
    Form {
        about: "The second of a call's two arguments, or of a pair in a list: `define('PASSWORD', '…')`.",
        head: r#"(?:[\w\[]|\), )\(\s*b?["']"#,
        link: &[r#"["'],\s*b?["']"#],
        value: r#"[^\s"']+["']\s*\)"#,
        until: r#"["']"#,
        is_doubtful: true,
    },
    Form {
        about: "A YAML block, up to the next key.",
        head: "",
        link: &[r#"(?:["']?\s+value)?: +[|>][-+]?\d?[ \r]*\n[ \t]+"#],
        value: r#"[^\s"][^\n"]*(?:\n[ \t]+[^\s"][^\n"]*)*"#,
        until: r"\s*\n[ \t]*(?:- )?[\w\x1F.-]+:(?:\s|$)|\s+$",
        is_doubtful: false,
    },
    Form {
        about: "One word on the next line.",
        head: LINE,
        link: &[r":[ \t\r]*\n[ \t]+"],
        value: r#"[^\s"':#{\[-][^\s":]*[ \t\r]*(?:\n|$)"#,
        until: r"\s",
        is_doubtful: true,
    },
    Form {
        about: "A property with a dotted name, to the end of its line.",
        head: r"(?:^|\n)(?:[a-z][\w\x1F-]*\.)+",
        link: &["="],
        is_doubtful: false,
        ..REST_OF_LINE
    },
    Form {
        about: "An environment variable or a property. Two or more capitalised words are a name.",
        head: r#"(?:(?:^\x{FEFF}?|\n)(?: *\d+[→\t])?(?:export |ENV |[ \t]*- |[-+])?|")(?:[\w\x1F-]+\.)*"#,
        link: &["="],
        value: r#"[A-Z][a-z]+(?: [A-Z][a-z]+\b)+|[^\s"'=>][^\s"]*"#,
        until: NEXT,
        is_doubtful: false,
    },
    Form {
        about: "One small word that ends a line of YAML.",
        head: LINE,
        link: &[": +"],
        value: r"[a-z\d][a-z\d\x1F-]*(?: +#|[ \t\r]*(?:\n|$))",
        until: r"\s",
        is_doubtful: false,
    },
    Form {
        about: "Any one word, if the line is not indented. Code would indent it.",
        head: r#"(?:^\x{FEFF}?|\n|: ?")"#,
        link: &[": +"],
        value: r#"[A-Za-z][\w\x1F.-]*[ \t\r]*(?:\n|$)"#,
        until: r"\s",
        is_doubtful: false,
    },
    REST_OF_LINE,
    Form {
        about: "The `value` beside a name, in YAML or a log.",
        head: "",
        link: &[r#"["']?\s+[Vv]alue[:=] *"#],
        ..REST_OF_LINE
    },
    Form {
        about: "Several words in an object as Java prints it: `User(street=14 Larch Row, Leeds, id=7)`.",
        head: r"(?:\w[(\[{]|, )",
        link: &["="],
        value: r#"[^\s"'=,()a-z][^\s"'=,()]*(?:,? [A-Z\d\x{C0}-\x{52F}][^\s"'=,()\]}]*){1,12}(?:, [A-Za-z][\w\x1F]*=|[)\]}])"#,
        until: r"\.?(?:, [A-Za-z][\w\x1F]*=|[)\]}]$)",
        is_doubtful: false,
    },
    Form {
        about: "A member of a list: a query, a cookie, a connection string or a call's arguments.",
        head: r"[,;&?({] ?",
        link: &[BARE_SIGN],
        value: r#"[A-Z][a-z]+(?: [A-Z][a-z]+\b)+|[^\s"':=>,;&)}<\x60][^\s"',;&)}<\x60]*"#,
        until: r"\]+$",
        is_doubtful: true,
    },
    Form {
        about: "Any other word after a sign.",
        head: "",
        link: &[BARE_SIGN],
        value: r#"[A-Z][a-z]+(?: [A-Z][a-z]+\b)+|[^\s"':=>,;)][^\s"]*"#,
        until: NEXT,
        is_doubtful: true,
    },
    Form {
        about: "A member of a form, or of what PHP prints: `user[password]=…`.",
        head: r"\[",
        link: &[r"\](?: => |=)"],
        value: r#"[^\s"'&=][^\s"'&]*"#,
        until: NEXT,
        is_doubtful: false,
    },
];

/// What stands before a key that names the value before it.
pub const VALUE_BEFORE: &str =
    r#"(?P<before>"[Vv]alue":\s*")(?P<mask>[^"]+)(?P<after>",\s*"(?:[Nn]ame|[Kk]ey|label)":\s*")$"#;
/// What a field or a cell holds in place of a value: a null, or a table's rule.
pub const NO_VALUE: &str = r"^(?:null|NULL|None|~|[-+:=|>─]+)$";

struct Compiled {
    head: Option<Pattern>,
    link: Prefix,
    value: Prefix,
    until: Pattern,
}

static COMPILED: [OnceLock<Compiled>; FORMS.len()] = [const { OnceLock::new() }; _];

/// For each byte, one bit for each form that allows it right before a key, and right after one. At 256 is the edge of
/// the text, which rules out no form.
static NEIGHBOURS: LazyLock<[[u32; 257]; 2]> = LazyLock::new(|| {
    let mut tables = [[0; 257]; 2];
    for (index, form) in FORMS.iter().enumerate() {
        let [head, link] = [form.head, &form.link.concat()].map(Node::known);
        let bytes =
            [(!form.head.is_empty()).then(|| ByteSet::last_of(&head)), Some(ByteSet::first_of(&link))];
        for (table, bytes) in tables.iter_mut().zip(bytes) {
            let is_allowed =
                |byte| u8::try_from(byte).ok().zip(bytes).is_none_or(|(byte, own)| own.contains(byte));
            (0..=256).filter(|&byte| is_allowed(byte)).for_each(|byte| table[byte] |= 1 << index);
        }
    }
    tables
});

impl Compiled {
    fn new(form: &Form) -> Self {
        Self {
            head: (!form.head.is_empty()).then(|| Node::known(&format!("{}$", form.head)).into()),
            link: Prefix::known(&form.link.concat()),
            value: Prefix::known(form.value),
            until: Node::known(form.until).into(),
        }
    }
}

pub(super) fn is_no_value(text: &[u8]) -> bool {
    static PATTERN: LazyLock<Prefix> = LazyLock::new(|| Prefix::known(NO_VALUE));
    PATTERN.begins(text)
}

/// Whether some form may give a value to the key between these. Most words that could be keys stand in prose or code.
pub(super) fn may_have_value(before: &[u8], after: &[u8]) -> bool {
    static LINKS: LazyLock<Prefix> = LazyLock::new(|| {
        let links = FORMS.iter().enumerate().filter(|(index, _)| may_follow_a_space() >> index & 1 != 0);
        Prefix::known(&Vec::from_iter(links.map(|(_, form)| form.link.concat())).join("|"))
    });
    // The other forms are rare by their heads, and some have links that fit almost any text.
    allowed_forms(before, after) & !may_follow_a_space() != 0 || LINKS.begins(after)
}

fn may_follow_a_space() -> u32 {
    NEIGHBOURS[0][usize::from(b' ')]
}

fn allowed_forms(before: &[u8], after: &[u8]) -> u32 {
    let allowing = |side: usize, byte: Option<&u8>| NEIGHBOURS[side][byte.map_or(256, |&byte| byte.into())];
    allowing(0, before.last()) & allowing(1, after.first())
}

/// The place in `after` of the value of the key that stands between `before` and `after`, and whether it is doubtful.
pub(super) fn value(before: &[u8], after: &[u8]) -> Option<(Range<usize>, bool)> {
    ones(allowed_forms(before, after).into()).find_map(|index| {
        let compiled = COMPILED[index].get_or_init(|| Compiled::new(&FORMS[index]));
        let start = compiled.link.length(after)?;
        let value = &after[start..start + compiled.value.length(&after[start..])?];
        let length = || compiled.until.regex().find(value).map_or(value.len(), |cut| cut.start());
        let fits = compiled.head.as_ref().is_none_or(|head| head.is_match(before));
        fits.then(|| (start..start + length(), FORMS[index].is_doubtful))
    })
}

/// The place in `before` of a value that the key after it names.
pub(super) fn value_before(before: &[u8], after: &[u8]) -> Option<Range<usize>> {
    static PATTERN: LazyLock<Pattern> = LazyLock::new(|| Node::known(VALUE_BEFORE).into());
    let ends_a_value = matches!(after, [b'"', next, ..] if *next != b':') && before.ends_with(b"\"");
    let mut found = None;
    if ends_a_value && PATTERN.is_match(before) {
        PATTERN.each_mask(before, 0, |value| found = Some(value));
    }
    found
}
