//! A web server and an MCP server to ask, each of which ends with its test.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Home, Running};

pub fn mcp(home: &Home) -> Running {
    mcp_with(home, &[])
}

pub fn mcp_with(home: &Home, args: &[&str]) -> Running {
    let mut server = Running::start(home, &[&["mcp"], args].concat());
    let client = json!({"name": "test", "version": "0"});
    server.rpc(
        "initialize",
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
    );
    server.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    server
}

pub struct Web {
    _server: Running,
    pub url: String,
    pub host: String,
}

impl Web {
    pub fn start(home: &Home, args: &[&str]) -> Self {
        let mut server = Running::start(home, &[&["serve", "--port", "0"], args].concat());
        let url = server.until("\n").trim().to_owned();
        let host = url.split('/').nth(2).unwrap().to_owned();
        Self { _server: server, url, host }
    }

    /// A connection that has sent `text`. Reading fails rather than wait for ever.
    pub fn sent(&self, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        stream.write_all(text.as_bytes()).unwrap();
        stream
    }

    /// The status, the head and the body of the response to a request line and its headers.
    pub fn raw(&self, line: &str, headers: &str) -> (u16, String, String) {
        let mut stream =
            self.sent(&format!("{line} HTTP/1.1\r\nConnection: close\r\n{headers}\r\n\r\n"));
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head[9..12].parse().unwrap(), head.to_owned(), body.to_owned())
    }

    pub fn status(&self, path: &str) -> u16 {
        self.raw(&format!("GET {path}"), &format!("Host: {}", self.host)).0
    }

    pub fn get(&self, path: &str) -> Value {
        let (status, _, body) =
            self.raw(&format!("GET /api/{path}"), &format!("Host: {}", self.host));
        assert_eq!(status, 200, "{path}: {body}");
        assert!(body.len() < 1_000_000, "{path}: {} bytes", body.len());
        serde_json::from_str(&body).unwrap()
    }
}
