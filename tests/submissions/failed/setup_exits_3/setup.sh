echo "no space for weights"
exit 3
