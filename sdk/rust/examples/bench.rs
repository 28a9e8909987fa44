//! The Rust side of bench/bridge.mjs, which gives it the plan and prints the figures.

use std::collections::BTreeMap;
use std::time::Instant;

use a3s_code::Agent;

#[derive(serde::Deserialize)]
struct Step {
    name: String,
    times: usize,
    #[serde(default)]
    size: usize,
    prompt: Option<String>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let plan: Vec<Step> = serde_json::from_str(&std::env::args().nth(1).ok_or("Run it with: npm run bench bridge")?)?;
    let agent = Agent::create(None, None).await?;
    let mut samples = BTreeMap::<_, Vec<_>>::new();
    for step in &plan {
        let text = "x".repeat(step.size);
        for _ in 0..step.times {
            let start = Instant::now();
            if let Some(prompt) = &step.prompt {
                let session = agent.session(".", None).await?;
                let (mut events, handle) = session.stream(prompt, None).await?;
                while events.recv().await.is_some() {}
                handle.await?;
                session.close().await?;
            } else {
                agent.redact(&text).await?;
            }
            samples.entry(&step.name).or_default().push(start.elapsed().as_secs_f64() * 1000.0);
        }
    }
    println!("{}", serde_json::to_string(&samples)?);
    Ok(agent.close().await?)
}
