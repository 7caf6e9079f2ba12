rondo_test(deck_test SOURCES deck_test.cpp LIBRARIES rondo_deck)
