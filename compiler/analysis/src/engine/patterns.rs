//! The tests on a text, as patterns for an automaton.

use gatewright_policy::re2::{Look, Node, escape, print};
use gatewright_policy::{Bounded, Side, Test};

/// The members of a test that holds if it holds for one of them.
pub fn members(test: &Test) -> Option<&[String]> {
    if let Test::Bounded(groups) = test {
        return Some(&groups.first().filter(|_| groups.len() == 1)?.texts);
    }
    test.parts().1.listed()
}

/// Whether two tests differ in nothing but their [`members`].
pub fn are_alike(a: &Test, b: &Test) -> bool {
    match (a, b) {
        (Test::Bounded(a), Test::Bounded(b)) => {
            a.iter().zip(b).all(|(a, b)| (a.side, &a.rest) == (b.side, &b.rest))
        }
        _ => std::mem::discriminant(a) == std::mem::discriminant(b),
    }
}

/// A pattern for the texts that pass `test` with only these members. For `In`, that leaves out the other spellings of
/// numbers.
pub fn of(test: &Test, members: &[&str], restricts: bool) -> Option<String> {
    let either = |spell: &dyn Fn(&str) -> Option<String>| {
        let spelt: Vec<_> = members.iter().map(|member| spell(member)).collect::<Option<_>>()?;
        (!spelt.is_empty()).then(|| format!("(?:{})", spelt.join("|")))
    };
    if let Test::Bounded(groups) = test {
        bounded(groups.first()?, &either(&|member| Some(escape(member)))?)
    } else if let Test::Matches(regexes) = test {
        Some(regexes.first().filter(|_| regexes.len() == 1)?.source().to_owned())
    } else {
        either(&|member| test.pattern_for(member, restricts))
    }
}

/// The rest is matched as a text of its own, so it joins the pattern only if nothing else in it looks at that seam.
fn bounded(Bounded { side, rest, .. }: &Bounded, texts: &str) -> Option<String> {
    let rest = rest.as_ref().map(|rest| rest.node());
    let joined = |parts: &[Node], far: Look| {
        let node = Node::sequence(parts.iter().cloned());
        let others =
            node.map(&|node| if node == Node::Look(far) { Node::Sequence(Vec::new()) } else { node });
        (looks(&others) == 0).then(|| format!("(?:{})", print::for_go(&node)))
    };
    match (side, rest.as_ref().map(Node::parts)) {
        (Side::Anywhere, _) => Some(texts.to_owned()),
        (Side::Start, None) => Some(format!("^{texts}")),
        (Side::End, None) => Some(format!("{texts}$")),
        (Side::Start, Some([Node::Look(Look::Start), after @ ..])) => {
            Some(format!("^{texts}{}", joined(after, Look::End)?))
        }
        (Side::End, Some([before @ .., Node::Look(Look::End)])) => {
            Some(format!("{}{texts}$", joined(before, Look::Start)?))
        }
        (Side::Start | Side::End, Some(_)) => None,
    }
}

/// How many anchors and word boundaries the pattern has.
pub fn looks(node: &Node) -> usize {
    usize::from(matches!(node, Node::Look(_))) + node.children().iter().map(looks).sum::<usize>()
}
