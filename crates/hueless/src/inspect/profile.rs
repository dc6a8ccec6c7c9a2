//! A dump as a profile for `go tool pprof`.
