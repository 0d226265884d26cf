//! Our quantities against the API server's, on seeded random input.

use coppice_api::Quantity;

use super::*;

fn random_quantity(rng: &mut fastrand::Rng) -> String {
    const SUFFIXES: [&str; 16] =
        ["n", "u", "m", "", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    let mut digits = |most: usize| {
        (0..rng.usize(1..=most))
            .map(|_| if rng.bool() { '0' } else { rng.digit(10) })
            .collect::<String>()
    };
    let (whole, fraction) = (digits(3), digits(22));
    let number = [
        whole.clone(),
        format!("+{whole}"),
        format!("{whole}."),
        format!(".{fraction}"),
        format!("{whole}.{fraction}"),
    ];
    let exponent = format!(
        "{}{}{}",
        ["e", "E"][rng.usize(..2)],
        ["", "+", "-"][rng.usize(..3)],
        rng.u32(..17)
    );
    let suffix = if rng.u32(..4) == 0 { exponent } else { SUFFIXES[rng.usize(..16)].to_owned() };
    format!("{}{suffix}", number[rng.usize(..5)])
}

fn parse(json: &Value) -> Quantity {
    text(json).parse().unwrap()
}

#[test]
fn every_form_has_the_servers_value_and_our_text_is_canonical() {
    let (k, mut rng) = (shared().dry_run(), fastrand::Rng::with_seed(1));
    // The size of a volume is one of the few quantities that the server does not round.
    let through_server = |amounts: &[String]| {
        let volume = |(i, size)| json!({"name": format!("v{i}"), "emptyDir": {"sizeLimit": size}});
        let volumes: Value = amounts.iter().enumerate().map(volume).collect();
        let spec = json!({"containers": [{"name": "main", "image": "task"}], "volumes": volumes});
        let pod = k.create(POD, "default/p", json!({"spec": spec}));
        (0..amounts.len())
            .map(|i| pod["spec"]["volumes"][i]["emptyDir"]["sizeLimit"].clone())
            .collect::<Vec<_>>()
    };
    let written: Vec<String> = (0..4000).map(|_| random_quantity(&mut rng)).collect();
    let ours: Vec<Quantity> = written.iter().map(|text| text.parse().unwrap()).collect();
    let printed: Vec<String> = ours.iter().map(Quantity::to_string).collect();
    let hard: Value =
        (0..).zip(&written).map(|(i, text)| (format!("hugepages-{i}"), json!(text))).collect();
    let quota = k.create(RESOURCE_QUOTA, "default/q", json!({"spec": {"hard": hard}}));

    let (theirs, echoed) = (through_server(&written), through_server(&printed));
    for (i, text) in written.iter().enumerate() {
        assert_eq!(ours[i], parse(&theirs[i]), "{text}");
        assert_eq!(printed[i], echoed[i], "{text}");
        assert_eq!(
            ours[i].rounded_up_to_thousandths(),
            parse(&quota["spec"]["hard"][format!("hugepages-{i}")]),
            "{text}"
        );
    }
}

#[test]
fn sums_are_the_servers() {
    let (k, mut rng) = (shared(), fastrand::Rng::with_seed(2));
    k.namespace("q12");
    k.create(RESOURCE_QUOTA, "q12/nothing", json!({"spec": {"hard": {"requests.memory": "0"}}}));
    eventually(
        || k.get(RESOURCE_QUOTA, "q12/nothing")["status"]["used"]["requests.memory"].take(),
        "0",
    );
    // The server adds up a Pod's containers, and shows the sum when it refuses the Pod.
    let sum_on_server = |amounts: &[String]| {
        let container = |(i, amount)| json!({"name": format!("c{i}"), "image": "task", "resources": {"requests": {"memory": amount}}});
        let pod = json!({"spec": {"containers": amounts.iter().enumerate().map(container).collect::<Value>()}});
        let message = k.dry_run().try_create(POD, "q12/p", pod).err()?.message;
        message
            .split_once("requested: requests.memory=")?
            .1
            .split_once(',')?
            .0
            .parse::<Quantity>()
            .ok()
    };
    eventually(|| sum_on_server(&["1".into()]), Some(Quantity::ONE));

    // A Pod's requests are rounded up to thousandths, and must not be absurd.
    let is_exact = |text: &String| {
        text.parse::<Quantity>().is_ok_and(|q| {
            q > Quantity::ZERO
                && q < "1E".parse().unwrap()
                && !q.to_string().contains(['n', 'u', '-'])
        })
    };
    for _ in 0..150 {
        let amounts: Vec<String> =
            std::iter::repeat_with(|| random_quantity(&mut rng)).filter(is_exact).take(3).collect();
        let ours = amounts
            .iter()
            .map(|text| text.parse().unwrap())
            .fold(Quantity::ZERO, Quantity::saturating_add);
        assert_eq!(sum_on_server(&amounts), Some(ours), "{amounts:?}");
    }
}
