apiVersion: v2
name: cuewatch
description: Watches camera streams and tells a person, with reasons, when something dangerous happens.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
