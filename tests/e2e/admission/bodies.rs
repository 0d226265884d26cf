//! Requests to the webhooks that the API server would never send.

use crate::harness::*;

#[test]
fn a_malformed_or_oversized_review_is_refused_with_the_reason() {
    let k = shared();
    let agent = k.webhook_credentials(&k.webhook_url).agent().unwrap();
    let request = || agent.post(format!("{}/validate-objects", k.webhook_url));
    let answer = |response: Result<ureq::http::Response<ureq::Body>, ureq::Error>| {
        let response = response.unwrap();
        (response.status().as_u16(), response.into_body().read_to_string().unwrap())
    };

    let wrong_type = json!({"request": {"dryRun": "x".repeat(1 << 20)}}).to_string();
    for (body, cause) in [
        (b"".as_slice(), "EOF while parsing"),
        (b"\xff\xfe", "expected value"),
        (br#"{"request": {"uid": "1""#, "EOF while parsing"),
        (br#"{"request": {"uid": "1"}}"#, "missing field `resource`"),
        (b"[]", "invalid type: null"),
        ("[".repeat(1 << 20).as_bytes(), "EOF while parsing"),
        (wrong_type.as_bytes(), "invalid type: string"),
    ] {
        let (code, message) = answer(request().send(body));
        assert_contains(&message, &format!("not an AdmissionReview: {cause}"));
        assert!(code == 400 && message.len() < 300, "{code} {message}");
    }

    // The answer comes before the body is asked for.
    let too_large = request().header("Expect", "100-continue").send(vec![b' '; (7 << 20) + 1]);
    let (code, message) = answer(too_large);
    assert_contains(&message, "within 7 MiB");
    assert_eq!(code, 413);

    let empty = json!({"request": {"uid": "1", "resource": {}, "userInfo": {}}}).to_string();
    let (code, message) =
        answer(request().send(empty.clone() + &" ".repeat((7 << 20) - empty.len())));
    assert_contains(&message, r#""allowed":false"#);
    assert_contains(&message, "the review holds no object");
    assert_eq!(code, 200);
}
