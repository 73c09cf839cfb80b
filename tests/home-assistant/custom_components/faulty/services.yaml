set:
fire:
add:
remove:
save:
