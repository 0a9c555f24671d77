use gatewright_policies::{Decision, crm::protect_records};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    match protect_records::evaluate(std::io::read_to_string(std::io::stdin())?.as_bytes())? {
        Decision::Allow => println!("allowed"),
        Decision::Transform(arguments) => println!("allowed as {arguments}"),
        Decision::Deny(reasons) => println!("denied: {}", reasons.join("; ")),
    }
    Ok(())
}
