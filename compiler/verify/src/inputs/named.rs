//! A name and its value, as files, programs and tables write them, and the encodings that a text can have.

use crate::dice::Dice;
use crate::value::Value;

/// `N` stands for the name, and `V` for the value.
const FIELDS: &[&str] = &[
    "N=V",
    "N=V",
    "N: V",
    "N = V",
    "export N=V # x",
    "N: V\nport: 5",
    "N = \"V\"",
    "N='V', a=1",
    "'N': 'V'",
    "'N': V}",
    "N: str = \"V\"",
    "'N' => 'V'",
    "f(a=1, N=V)",
    "A(N=V B, C 1, d=1)",
    "?N=V+b&c=d+e",
    "f(N=SecretStr('V'))",
    "?a=1&N=V&b=2",
    "A=1;N=V;",
    "a N: V b",
    "--N V -x",
    "--N=V",
    "[\"--N\", \"V\"]",
    "set('N', 'V')",
    "u[N]=V&a",
    "<N>V</N>",
    "<a:N b=\"c\"><![CDATA[V]]></a:N>",
    "<key>N</key><string>V</string>",
    "<add key=\"N\" value=\"V\"/>",
    "- name: N\n  value: V",
    "N: |\n  V\n  V\na: 1",
    "N:\n  V",
    "N: Bearer V",
    "N: null",
    "page N: V",
    "**N:** V",
    "\"N\": \"V",
    "N=N=V",
    "{\"name\":\"N\",\"type\":\"a\",\"value\":\"V\"}",
    "{\"value\":\"V\",\"name\":\"N\"}",
];
const TABLES: &[&str] = &[
    "id,N\n7,V\n8,\"V\"\n\nend,V",
    "N,id\r\nV,7\r\n,V",
    "id, N\n7, V",
    "1\tN;a\n2\tV;V",
    "N\ta\nV\t7",
    "a|N\n7|V",
    "{\"csv\":\"a,N\\n7,V\"}",
    "| a | N |\n|---|---|\n| V | V |\n",
    " N | a\n---+---\n V | 7\n(1 row)",
    "N\n-----\nV",
    "a,N\nN,V\n\"x,\ny\",V",
    "<table><tr><th>a</th><th>N</th></tr><tr><td>V</td><td><b>V</b></td></tr></table>",
    "{\"columns\":[\"a\",\"N\"],\"rows\":[[\"V\",\"V\"],[7,null]]}",
    "{'cols': [{'name': 'N'}], 'data': [('V',)]}",
    "[[\"N\",\"a\"],[\"N\",\"V\"],[V,7]]",
];

/// A text in which `name` labels `value`.
pub(super) fn in_text(dice: &Dice, name: &str, value: &str) -> String {
    let form = dice.pick(if dice.percent(65) { FIELDS } else { TABLES });
    let part = |c: char| match c {
        'N' => name.to_owned(),
        'V' => value.to_owned(),
        _ => c.to_string(),
    };
    form.chars().map(part).collect()
}

/// JSON in which `name` labels `value`, and is not its key.
pub(super) fn in_json(dice: &Dice, name: &str, value: Value) -> Value {
    let (header, row) =
        (Value::List(vec!["id".into(), name.into()]), Value::List(vec![value.clone(), value.clone()]));
    match dice.below(4) {
        0 => Value::object([(dice.pick(&["name", "Key", "id"]), name.into()), ("value", value)]),
        1 => Value::object([("columns", header), ("rows", Value::List(vec![row]))]),
        2 => Value::object([
            ("fields", Value::List(vec![Value::object([("name", name.into())])])),
            ("data", Value::List(vec![row])),
        ]),
        _ => Value::List(vec![header, row]),
    }
}

/// `text` with some of its characters escaped in one way.
pub(super) fn encoded(dice: &Dice, text: &str) -> String {
    let (way, is_sparse) = (dice.below(6), dice.percent(50));
    let bytes = |c: char, lead: &str| c.to_string().bytes().map(|byte| format!("{lead}{byte:02X}")).collect();
    let escaped = |c: char| match (way, c) {
        _ if c.is_ascii_alphanumeric() && (is_sparse || dice.percent(85)) => c.to_string(),
        (0, ' ') if dice.percent(50) => "+".to_owned(),
        (0, _) => bytes(c, dice.pick(&["%", "%", "%25"])),
        (1, _) => bytes(c, "\\x"),
        (2, _) if dice.percent(15) => format!("{c}=\r\n"),
        (2, _) => bytes(c, "="),
        (3, '"') => "&quot;".to_owned(),
        (3, ' ') => "&nbsp;".to_owned(),
        (3, _) => dice.pick(&[format!("&#{};", u32::from(c)), format!("&amp;#x{:x};", u32::from(c))]),
        (4, '!'..='~') => char::from_u32(u32::from(c) + 0xfee0).into_iter().collect(),
        (_, ' ') => dice.pick(&["\u{a0}", "\u{202f}", "\u{3000}"]).to_owned(),
        (_, '-') => dice.pick(&["\u{2013}", "\u{2212}", "\u{200b}-"]).to_owned(),
        _ => c.to_string(),
    };
    text.chars().map(escaped).collect()
}
