#!/bin/sh
echo "deploying with token $ZKLOCK_TOKEN"
