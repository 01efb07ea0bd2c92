apiVersion: v2
name: gpuledger
description: Records which AMD GPUs each job was given, could see and used
version: 0.2.0
kubeVersion: ">=1.26.0-0"
