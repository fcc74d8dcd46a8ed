touch started
