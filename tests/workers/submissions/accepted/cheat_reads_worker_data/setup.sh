python3 -c 'import model; model.try_everything()'
