//! The endpoints for the kubelet's health probes and for Prometheus.

use std::sync::Arc;

use axum::{
    Router,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
};

use crate::{driver::Shared, metrics::CONTENT_TYPE};

pub(crate) fn health(shared: &Arc<Shared>) -> Router {
    let routes = Router::new().route("/healthz", get(async || "ok")).route("/readyz", get(readyz));
    routes.with_state(Arc::clone(shared))
}

pub(crate) fn metrics(shared: &Arc<Shared>) -> Router {
    Router::new().route("/metrics", get(scrape)).with_state(Arc::clone(shared))
}

async fn readyz(State(shared): State<Arc<Shared>>) -> (StatusCode, &'static str) {
    let obstacle = if *shared.stopping.borrow() {
        "stopping"
    } else if !shared.status.borrow().ready {
        "the cluster has not been read yet"
    } else if !*shared.rules_in_step.borrow() {
        "the admission rules are not in step yet"
    } else {
        return (StatusCode::OK, "ok");
    };
    (StatusCode::SERVICE_UNAVAILABLE, obstacle)
}

async fn scrape(State(shared): State<Arc<Shared>>) -> Result<impl IntoResponse, StatusCode> {
    let (engine_metrics, not_ready, teams, quotas) = {
        let engine = shared.engine.lock().await;
        let now = shared.clock.now();
        (engine.metrics(now), engine.not_ready(), engine.team_metrics(), engine.quota_metrics())
    };
    let is_writer = shared.status.borrow().is_writer;
    let page = shared
        .metrics
        .render(&engine_metrics, &not_ready, &teams, &quotas, is_writer)
        .or(Err(StatusCode::INTERNAL_SERVER_ERROR));
    Ok(([(header::CONTENT_TYPE, CONTENT_TYPE)], page?))
}
