//! The commands of the tutorial, as it prints them.

use crate::common::*;

fn follow_tutorial() -> Sandbox {
    let commands =
        Vec::from_iter(include_str!("../../docs/tutorial.md").lines().filter_map(|it| it.strip_prefix("$ ")));
    assert!(commands.iter().any(|command| command.starts_with("memsat compare")), "{commands:?}");
    let sandbox = Sandbox::new();
    let ran = sandbox.sh(&format!("set -e; ln -s $PROJECT/examples .\n{}", commands.join("\n"))).ok();
    println!("{}{}", ran.err, ran.out);
    let results = Vec::from_iter(ran.out.lines().filter(|line| line.ends_with(" K")));
    assert!(results.len() == 2 && results[0] == results[1], "the change keeps the result: {results:?}");
    sandbox
}

#[test]
fn quick_its_commands_run_and_find_the_hot_function() {
    let sandbox = follow_tutorial();
    assert_eq!(sandbox.sh("memsat compare before after --json").json()["functions"][0]["name"], "cool");
    assert!(sandbox.read("change/report.html").contains("cool"));
}

#[test]
fn its_advice_is_given_and_pays() {
    let sandbox = follow_tutorial();
    let gain = &sandbox.record("before")["check"]["gains"][0];
    assert!(gain["kind"] == "partial_lines" && gain["arrays"][0] == "particles", "{gain}");
    assert!(number(&sandbox.sh("memsat compare before after --json").json()["speedup"]) > number(&gain["low"]));
}
