#!/bin/sh
echo "the report"
