apiVersion: v2
name: cuewatch
description: Watches camera streams and tells a person, with reasons, when something dangerous happens.
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
